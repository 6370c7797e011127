# Defects that the kernel reports in one line, or with no stack frame of the module.
name: faults-quiet
modules:
  - { path: ../../kmod/faults, load: false }
tests:
  - name: $defect is found
    for:
      - { defect: region, line: echo >/dev/fault-region, says: nonexistent resource, source: release_region( }
      - { defect: twice, line: echo >/dev/fault-twice, says: already, source: debugfs_create_dir( }
      - { defect: show, line: cat /sys/class/misc/fault-show/size >/dev/null, says: bad count, source: size_show( }
      - { defect: next, line: cat /proc/fault-next, says: did not update position, source: list_next( }
    steps:
      - load: fault_quiet
      - run: $line
    findings:
      expect: [{ kind: warning, matches: $says, file: fault_quiet.c, source: $source }]

  - name: $node is found
    for:
      - { node: tasklet, says: entered softirq, source: tasklet_schedule( }
      - { node: unbalanced, says: preempt leak, source: timer_handler( }
    requires: { kconfig: [CONFIG_PREEMPT_COUNT=y] }
    steps:
      - load: fault_quiet
      - run: echo >/dev/fault-$node
    findings:
      expect: [{ kind: warning, matches: $says, file: fault_quiet.c, source: $source }]

  - name: the twins are silent
    steps:
      - load: { module: fault_quiet, params: { fixed: 1 } }
      - run: for node in tasklet unbalanced region twice; do echo >/dev/fault-$node || exit; done
      - run: cat /sys/class/misc/fault-show/size /proc/fault-next
