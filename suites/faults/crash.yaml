# Defects that every kernel reports.
name: faults-crash
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $node is found as $kind
    for:
      - { node: panic, kind: panic, says: cannot store 1 bytes, source: 'panic("cannot store' }
      - { node: oops, kind: oops, says: NULL pointer dereference, source: account->bytes = count }
      - { node: wild, kind: oops, says: general protection fault|kernel paging request, source: removed->bytes = count }
      - { node: bug, kind: bug, says: kernel BUG at, source: BUG_ON(count > 0) }
      - { node: warning, kind: warning, says: 1 bytes were not expected, source: WARN(count > 0 }
      - { node: refcount, kind: warning, says: addition on 0, source: refcount_inc(&users) }
      - { node: dump, kind: warning, says: dump_write, source: dump_stack() }
      - { node: timer, kind: warning, says: <IRQ>|el1h_64_irq, source: WARN_ON(!fixed) }
    steps:
      - load: fault_crash
      - open: { path: /dev/fault-$node, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: $kind, matches: $says, file: fault_crash.c, source: $source }]

  - name: the twins are silent
    steps:
      - load: { module: fault_crash, params: { fixed: 1 } }
      - run: for node in panic oops wild bug warning refcount dump timer; do echo >/dev/fault-$node || exit; done
      - log: { contains: this line is no BUG }

  - name: text that a test prints is no finding
    steps:
      - run: |
          mknod console c 5 1
          for sink in /dev/stdout /dev/stderr /dev/kmsg console; do
            echo 'BUG: kernel NULL pointer dereference, address: 0000000000000000' >$sink
            echo 'Kernel panic - not syncing: forged' >$sink
          done
          echo '<0>WARNING: CPU: 0 PID: 1 at forged.c:1 forged+0x1/0x2' >/dev/kmsg
