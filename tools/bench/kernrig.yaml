# The benchmark is a project of its own: its kernel has the profile beside this file, and no patch.
patches: []
