# Defects that the processor or the kernel's own hardening stops.
name: faults-hardening
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $node is found as $kind
    for:
      - { node: user, kind: oops, needs: MMU, says: direct access to user memory, source: __force }
      - { node: usercopy, kind: bug, needs: HARDENED_USERCOPY, says: "SLUB object 'fault_names'", source: copy_from_user( }
      - { node: fortify, kind: bug, needs: FORTIFY_SOURCE, says: detected buffer overflow, source: memcpy(word }
      - { node: field, kind: warning, needs: FORTIFY_SOURCE, says: field-spanning write, source: memcpy(record.tag }
      - { node: page, kind: bug, needs: DEBUG_VM, says: page dumped because, source: put_page(page) }
    requires: { kconfig: [CONFIG_$needs=y] }
    steps:
      - load: fault_hardening
      - open: { path: /dev/fault-$node, as: dev }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: $kind, matches: $says, file: fault_hardening.c, source: $source }]

  - name: the twins are silent
    steps:
      - load: { module: fault_hardening, params: { fixed: 1 } }
      - run: for node in user usercopy fortify field page; do echo >/dev/fault-$node || exit; done
