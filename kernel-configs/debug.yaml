# Every detector that can share a kernel.
extends: preempt
fragments: [debug.config]
optional: [debug-optional.config]
# KASAN would otherwise report only once.
cmdline: kasan_multi_shot
slowdown: 3
