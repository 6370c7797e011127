# For functional suites on bare metal. It has the drivers for a real machine and, unlike timing, WARN and BUG.
extends: none
base: x86_64_defconfig
fragments: [preempt.config]
memory: 1G
