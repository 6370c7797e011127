# Every detector that can share a kernel.
extends: preempt
fragments: [debug.config]
optional: [debug-optional.config]
full: [debug-full.config]
# KASAN would otherwise report only once. The slab allocator's own checks switch its per-CPU arrays off, which
# Linux 7.3 flushes cache by cache at each unload, for a third of an emulated test's time. An unload also waits for
# several grace periods, which are shorter when expedited.
cmdline: kasan_multi_shot slub_debug=F rcupdate.rcu_expedited=1
slowdown: 3
