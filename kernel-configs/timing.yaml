# For bare metal: the architecture's default kernel, as the study of finish_task_switch set it up.
extends: none
base: x86_64_defconfig
fragments: [preempt.config, timing.config]
memory: 1G
