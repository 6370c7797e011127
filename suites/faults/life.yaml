# Defects in init code, in exit code and after unload.
name: faults-life
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $defect is found as $kind
    for:
      - { defect: init-warning, kind: warning, source: WARN_ON(chosen("init-warning") }
      - { defect: init-oops, kind: oops, source: "*setting = 1" }
      - { defect: init-positive, kind: warning, source: life_init(void) }
      - { defect: exit-warning, kind: warning, source: WARN_ON(chosen("exit-warning") }
    steps:
      - load: { module: fault_life, params: { defect: $defect } }
    findings:
      expect: [{ kind: $kind, file: fault_life.c, source: $source }]

  - name: a timer that fires after unload is placed in the unloaded code
    leaks: "off"
    steps:
      - load: { module: fault_life, params: { defect: timer } }
      - run: rmmod fault_life; sleep 20
    findings:
      expect: [{ kind: oops, file: fault_life.c }]

  - name: the twins are silent
    steps:
      - load: { module: fault_life, params: { defect: init-warning, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: init-oops, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: init-positive, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: init-hang, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: exit-warning, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: exit-hang, fixed: 1 } }
      - unload: fault_life
      - load: { module: fault_life, params: { defect: timer, fixed: 1 } }
      - unload: fault_life
      - run: sleep 0.3
