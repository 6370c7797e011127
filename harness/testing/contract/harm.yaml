# Every target must handle a damaged kernel in the same way. Each test first shows that its own kernel is fresh.
name: contract harm
modules: [{ path: ../../../kmod/faults, load: false }]
tests:
  - name: an oops is found
    steps:
      - &unharmed { run: "grep -c '^fault_' /proc/modules || true; echo $(($(cat /proc/sys/kernel/tainted) & 0x280))", expect: { stdout: "0\n0" } }
      - load: fault_crash
      - open: { path: /dev/fault-oops, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: oops, file: fault_crash.c, source: account->bytes = count }]

  - name: an endless loop is found
    steps:
      - *unharmed
      - load: fault_hang
      - open: { path: /dev/fault-spin, as: dev }
      - write: { fd: dev, data: x }
        timeout: 3s
    findings:
      expect: [{ kind: hang, matches: "^endless loop:", file: fault_hang.c, source: READ_ONCE(ready) }]

  - name: fails on a panic
    steps:
      - *unharmed
      - measure: { run: "echo '{\"metric\": \"count\", \"value\": 7}'" }
      - load: fault_crash
      - run: echo >/dev/fault-panic
