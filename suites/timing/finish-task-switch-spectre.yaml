# finish_task_switch between two processes on one CPU, less the probe's own cost. Its twin has the default mitigations.
name: finish_task_switch timing
kind: timing
cmdline: spectre_v2_user=on
requires: { kconfig: [CONFIG_MYSYSCALL=y] }
programs:
  - { name: mysyscall, sources: [../../guest/mysyscall/client.c, ../../guest/mysyscall/player.c] }
files: { /finish-task-switch.sh: ./finish-task-switch.sh }
timeout: 10m
tests:
  - name: less the probe, with spectre_v2_user=on
    steps:
      - measure:
          run: sh /finish-task-switch.sh
          warmup: 1
          rounds: 6
          # Once the probe's cost is subtracted, a coarse counter can give a negative sample.
          valid: { finish_task_switch: { min: -1000 } }
        expect:
          metrics: { metric: finish_task_switch, min: 1, clock: instructions }
