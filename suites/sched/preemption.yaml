name: preemption
modules:
  - { path: ../../kmod/spin, load: false }
programs: [../../guest/sched/with-policy.c, ../../guest/sched/tick-period.c]
tests:
  - name: the running kernel's config says PREEMPT and HZ=100
    steps:
      - run: zcat /proc/config.gz | grep -E '^CONFIG_(HZ|PREEMPT(_(NONE|VOLUNTARY|LAZY|RT|DYNAMIC))?)=' | sort
        expect: { stdout: "CONFIG_HZ=100\nCONFIG_PREEMPT=y" }

  - name: the timer ticks every 10 ms
    steps:
      - run: tick-period
        expect: { stdout: 10.0 ms }

  # The reader is SCHED_IDLE, so that the scheduler always prefers the task that it wakes.
  - name: kernel code is preempted
    steps:
      - load: spin
      - run: with-policy idle 0 cat /sys/kernel/spin/loop
        expect: { stdout: preempted }
      - name: a wake-up asks for the CPU at once, not at the next tick
        run: with-policy idle 0 cat /sys/kernel/spin/wakeups
        expect: { stdout: { min: 25 } }

  - name: the same code is not preempted with preemption off
    steps:
      - load: { module: spin, params: { no_preempt: 1 } }
      - run: with-policy idle 0 cat /sys/kernel/spin/loop
        expect: { stdout: undisturbed }
