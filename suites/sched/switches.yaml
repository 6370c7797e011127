# Shows that the timing workloads run and do what they say. It judges none of their times.
name: switch workloads
programs:
  - { name: switch-cost, sources: [../../guest/switch/switch-cost.c, ../../guest/switch/ring.c] }
tests:
  - name: a bare system call gives one line a sample
    steps:
      - run: switch-cost syscall --samples 3
        expect:
          stdout:
            matches: '(?<![^])(\{"metric": "syscall", "unit": "ns", "value": [1-9]\d*\.\d\d, "params": \{\}\}\n){3}(?![^])'

  - name: a ring of processes or threads switches once a pass
    steps:
      - run: switch-cost processes --tasks 2 --kib 0 --rounds 50 --samples 2 --counts --fifo
        expect:
          stdout:
            verify: { module: ./switches.js, with: { kind: processes, tasks: 2, kib: 0, rounds: 50, samples: 2 } }
      - run: switch-cost processes --tasks 8 --kib 16 --rounds 15 --samples 2 --counts --fifo
        expect:
          stdout:
            verify: { module: ./switches.js, with: { kind: processes, tasks: 8, kib: 16, rounds: 15, samples: 2 } }
      - run: switch-cost processes --tasks 16 --kib 64 --rounds 10 --samples 2 --counts --fifo
        expect:
          stdout:
            verify: { module: ./switches.js, with: { kind: processes, tasks: 16, kib: 64, rounds: 10, samples: 2 } }
      - run: switch-cost threads --tasks 20 --kib 0 --rounds 10 --samples 2 --counts --fifo
        expect:
          stdout:
            verify: { module: ./switches.js, with: { kind: threads, tasks: 20, kib: 0, rounds: 10, samples: 2 } }
      # Emulation is slow enough for a time slice to end in any pass, which makes it two switches.
      - name: at least once under the default policy
        run: switch-cost processes --rounds 50 --samples 2 --counts | awk -F '[ ,]+' '/"switches"/ { print int($6) }'
        expect: { stdout: { min: 200 } }
