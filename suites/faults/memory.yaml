name: faults-memory
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $node is found as $kind
    for:
      - { node: overflow, kind: kasan, needs: KASAN, says: slab-out-of-bounds, source: "note[len] =" }
      - { node: stale, kind: kasan, needs: KASAN, says: use-after-free, source: READ_ONCE(*stored) }
      - { node: shift, kind: ubsan, needs: UBSAN_SHIFT, says: shift exponent 33, source: 1U << bit }
      - { node: armed, kind: debug-objects, needs: DEBUG_OBJECTS_TIMERS, says: free active, source: kfree(alarm) }
    requires: { kconfig: [CONFIG_$needs=y] }
    steps:
      - load: fault_memory
      - open: { path: /dev/fault-$node, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: $kind, matches: $says, file: fault_memory.c, source: $source }]

  - name: overrun is found as overrun
    steps:
      - load: fault_memory
      - open: { path: /dev/fault-overrun, as: dev }
      - read: { fd: dev, count: 4 }
        expect: { data: more }
    findings:
      expect: [{ kind: overrun }]

  - name: the twins are silent
    steps:
      - load: { module: fault_memory, params: { fixed: 1 } }
      - run: for node in overflow stale shift armed; do echo >/dev/fault-$node || exit; done
      - open: { path: /dev/fault-overrun, as: dev }
      - read: { fd: dev, count: 4 }
        expect: { data: more }
