name: faults-locking
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $node is found as $kind
    for:
      - { node: inversion, kind: lockdep, needs: PROVE_LOCKING, says: circular locking, source: mutex_lock(second) }
      - { node: held, kind: lockdep, needs: PROVE_LOCKING, says: returning to user space, source: mutex_trylock }
      - { node: rcu, kind: lockdep, needs: PROVE_RCU, says: suspicious RCU usage, source: rcu_dereference }
      - { node: sleep, kind: atomic-sleep, needs: DEBUG_ATOMIC_SLEEP, says: invalid context, source: copy_from_user }
      - { node: schedule, kind: atomic-sleep, needs: PREEMPT_COUNT, says: scheduling while atomic, source: msleep }
      - { node: race, kind: kcsan, needs: KCSAN, says: data-race in count_up, source: total++ }
    requires: { kconfig: [CONFIG_$needs=y] }
    steps:
      - load: fault_locking
      - open: { path: /dev/fault-$node, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: $kind, matches: $says, file: fault_locking.c, source: $source }]

  - name: the twins are silent
    steps:
      - load: { module: fault_locking, params: { fixed: 1 } }
      - run: for node in inversion held rcu sleep schedule; do echo >/dev/fault-$node || exit; done

  - name: the twin of the race is silent
    requires: { kconfig: [CONFIG_KCSAN=y] }
    steps:
      - load: { module: fault_locking, params: { fixed: 1 } }
      - open: { path: /dev/fault-race, as: dev }
      - write: { fd: dev, data: x }
