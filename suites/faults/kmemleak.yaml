name: faults-kmemleak
requires: { kconfig: [CONFIG_DEBUG_KMEMLEAK=y] }
modules:
  - { path: ../../kmod/faults, load: false }
leaks: kmemleak
tests:
  # One test covers all three leaks, because a scan is slow. The second module reuses the first one's addresses.
  - name: kmemleak also finds what a helper allocated, in init code too
    steps:
      - load: { module: fault_life, params: { defect: init-helper } }
      - unload: fault_life
      - load: fault_memory
      - run: echo >/dev/fault-leak && echo >/dev/fault-helper-leak
    findings:
      expect:
        - { kind: leak, matches: unreferenced object, file: fault_life.c, source: cdev_alloc() }
        - { kind: leak, matches: unreferenced object, file: fault_memory.c, source: cdev_alloc() }
        - { kind: leak, matches: unreferenced object, file: fault_memory.c, source: lost = kzalloc }
      allow:
        - { kind: leak, matches: at module unload, source: lost = kzalloc, reason: allocation profiling sees it too }

  - name: the twins and deferred frees are silent
    steps:
      - load: { module: fault_life, params: { defect: init-leak, fixed: 1 } }
        expect: { errno: ENODEV }
      - load: { module: fault_life, params: { defect: init-helper, fixed: 1 } }
      - load: { module: fault_memory, params: { fixed: 1 } }
      - run: for node in leak helper-leak deferred deferred deferred; do echo >/dev/fault-$node || exit; done
