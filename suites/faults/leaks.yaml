name: faults-leaks
requires: { kconfig: [CONFIG_DEBUG_KMEMLEAK=y] }
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: leak is found as leak
    steps:
      - load: fault_memory
      - open: { path: /dev/fault-leak, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: leak, file: fault_memory.c, source: lost = kzalloc }]

  - name: a leak on the error path of init is found
    steps:
      - load: { module: fault_life, params: { defect: init-leak } }
        expect: { errno: ENODEV }
    findings:
      expect: [{ kind: leak, file: fault_life.c, source: buffer = kzalloc }]

  - name: the twins and deferred frees are silent
    steps:
      - load: { module: fault_life, params: { defect: init-leak, fixed: 1 } }
        expect: { errno: ENODEV }
      - load: { module: fault_life, params: { defect: init-helper, fixed: 1 } }
      - load: { module: fault_memory, params: { fixed: 1 } }
      - run: for node in leak helper-leak deferred deferred deferred; do echo >/dev/fault-$node || exit; done

  - name: a kfree_rcu that is pending at unload is silent
    steps:
      - load: fault_memory
      - open: { path: /dev/fault-deferred, as: dev }
      - write: { fd: dev, data: x }
