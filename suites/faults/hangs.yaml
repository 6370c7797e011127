# A stuck step has its own short timeout. The system call only needs time to reach the module.
name: faults-hangs
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $node is found as $says
    for:
      - { node: blocked, says: blocked task, source: wait_for_completion(&reply) }
      - { node: deadlock, says: deadlock, source: mutex_lock(&right) }
      - { node: spin, says: endless loop, source: READ_ONCE(ready) }
      - { node: dead, says: dead CPU, source: READ_ONCE(acknowledged) }
    steps:
      - load: fault_hang
      - open: { path: /dev/fault-$node, as: dev }
      - write: { fd: dev, data: x }
        timeout: 500ms
    findings:
      expect: [{ kind: hang, matches: "^$says:", file: fault_hang.c, source: $source }]

  - name: a loop that lets interrupts in is no dead CPU
    requires: { kconfig: [CONFIG_X86_64=y] }
    steps:
      - load: fault_hang
      - open: { path: /dev/fault-flicker, as: dev }
      - write: { fd: dev, data: x }
        timeout: 500ms
    findings:
      expect: [{ kind: hang, matches: "^endless loop:", file: fault_hang.c }]

  - name: a hang in init code is found
    steps:
      # How long a load takes depends on the host, so the clock starts only once init has been reached.
      - run: insmod /lib/modules/fault_life.ko defect=init-hang &
      - log: { contains: "fault_life: init" }
      - run: while grep -q Loading /proc/modules; do sleep 1; done
        timeout: 100ms
    findings:
      expect: [{ kind: hang, file: fault_life.c, source: before the first use }]

  - name: a hang in exit code is found
    steps:
      - load: { module: fault_life, params: { defect: exit-hang } }
      - unload: fault_life
        timeout: 500ms
    findings:
      expect: [{ kind: hang, file: fault_life.c, source: after the last use }]

  - name: a CPU that does not schedule is found as stall
    steps:
      - load: fault_hang
      - run: echo 3 >/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout
      # Neither the agent nor RCU's own thread may be left waiting behind the stall.
      - run: for pid in 1 $PPID $(pidof rcu_preempt rcu_sched); do taskset -p 1 $pid; done
      - run: taskset 2 sh -c 'echo >/dev/fault-stall' &
      - log: { contains: stall_write }
      - run: cd /sys/module; echo 21 >rcupdate/parameters/rcu_cpu_stall_timeout; echo 1 >fault_hang/parameters/relent
    findings:
      expect: [{ kind: stall, file: fault_hang.c, source: READ_ONCE(relent) }]

  - name: the twins are silent
    steps:
      - load: { module: fault_hang, params: { fixed: 1 } }
      - run: for node in blocked deadlock spin dead flicker stall; do echo >/dev/fault-$node || exit; done
