# For bare metal: the architecture's default kernel, set up as for the LKML series in docs/validation.md.
extends: none
base: x86_64_defconfig
fragments: [preempt.config, timing.config]
memory: 1G
