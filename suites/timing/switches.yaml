# A system call and a context switch. switch-cost pins itself, and takes the cost of the pipe off every switch.
# Samples are short, so that most of them meet neither a timer tick nor the end of a time slice.
name: switch timing
kind: timing
programs:
  - { name: switch-cost, sources: [../../guest/switch/switch-cost.c, ../../guest/switch/ring.c] }
timeout: 10m
tests:
  - name: a bare system call
    steps:
      - measure: { run: switch-cost syscall --rounds 50 --samples 100, warmup: 1, rounds: 6 }

  - name: two processes
    steps:
      - measure:
          run: switch-cost processes --rounds 2 --samples 100
          warmup: 1
          rounds: 6
          # A sample is a difference, so an interrupt in the subtracted part makes it negative.
          valid: &difference { switch: { min: -1e9 } }
        expect:
          metrics: &positive { metric: switch, min: 1 }

  - name: a ring of 20 threads
    steps:
      - measure:
          run: switch-cost threads --tasks 20 --rounds 1 --samples 50
          warmup: 1
          rounds: 6
          valid: *difference
        expect: { metrics: *positive }

  # The rise with the working set is cache misses, which only real hardware has.
  - name: processes with working sets
    steps:
      - measure:
          run: switch-cost processes --tasks $tasks --kib $kib --rounds 1 --samples 25
          sweep: { tasks: [2, 8, 16], kib: [0, 16, 64] }
          warmup: 1
          rounds: 6
          valid: *difference
        expect: { metrics: *positive }
