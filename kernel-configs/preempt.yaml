# The smallest kernel that runs the suites.
fragments: [preempt.config]
