# Defects where an exit function or an error path forgets to clean up.
name: faults-cleanup
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $defect is found as leftover
    for:
      - { defect: node, says: /proc/fault-node outlives, source: proc_mkdir }
      - { defect: thread, says: thread fault-idler outlives, source: kthread_run }
    leftovers: true
    steps:
      - load: { module: fault_cleanup, params: { defect: $defect } }
    findings:
      expect: [{ kind: leftover, matches: $says, file: fault_cleanup.c, source: $source }]

  - name: ownerless is found as unload-while-open
    steps:
      - load: { module: fault_cleanup, params: { defect: ownerless } }
      - open: { path: /dev/fault-ownerless }
      - unload: fault_cleanup
    findings:
      expect: [{ kind: unload-while-open, file: fault_cleanup.c, source: ownerless_fops }]
      allow: [{ kind: oops, reason: the file is closed at the end }, { kind: kasan }]

  - name: $defect is found as $kind when an allocation fails
    for:
      - { defect: unchecked, kind: oops, source: "*second = 1" }
      - { defect: unwind, kind: leak, source: first = kmalloc }
    faults: direct
    steps:
      - load: { module: fault_cleanup, params: { defect: $defect } }
    findings:
      expect: [{ kind: $kind, file: fault_cleanup.c, source: $source }]

  - name: the twins are silent
    leftovers: true
    steps:
      - load: { module: fault_cleanup, params: { defect: node, fixed: 1 } }
      - unload: fault_cleanup
      - load: { module: fault_cleanup, params: { defect: thread, fixed: 1 } }
      - unload: fault_cleanup
      - load: { module: fault_cleanup, params: { defect: ownerless, fixed: 1 } }
      - open: { path: /dev/fault-ownerless }
      - unload: fault_cleanup
        expect: { errno: EAGAIN }

  - name: the twin of the error paths is silent
    faults: direct
    steps:
      - load: { module: fault_cleanup, params: { defect: unwind, fixed: 1 } }
