# Every call gives three times: the driver's own (kernel), the caller's (user), and their difference (crossing).
name: fibdrv timing
kind: timing
modules: [../../kmod/fibdrv]
programs:
  - name: fib
    sources:
      - ../../guest/fibdrv/main.c
      - ../../guest/fibdrv/device.c
      - ../../guest/fibdrv/numbers.c
      - ../../guest/fibdrv/print.c
      - ../../guest/fibdrv/measure.c
      - ../../guest/fibdrv/race.c
      - ../../guest/fibdrv/probes.c
      - ../../guest/fibdrv/kill.c
timeout: 15m
tests:
  - name: each algorithm against k, in one word
    steps:
      - measure:
          run: fib measure rounds=5 algorithm=$algorithm $(seq 0 4 92)
          sweep: { algorithm: [iterate, double, clz] }
          warmup: 1
          rounds: 6
        expect:
          metrics:
            # Skipping leading zeros saves work at every k. A wall clock is too coarse to be sure of it.
            - { metric: kernel, params: { algorithm: clz }, against: { algorithm: double }, verdict: faster, clock: instructions }

  - name: each algorithm against k, in limbs
    steps:
      - measure:
          run: fib measure rounds=3 mode=limbs algorithm=$algorithm 10 30 100 300 1000 2000 5000
          sweep: { algorithm: [iterate, double, clz] }
          warmup: 1
          rounds: 6
        expect:
          metrics: { metric: kernel, params: { algorithm: clz, k: 5000 }, against: { algorithm: iterate }, max: -50% }

  - name: kernel, user and crossing time
    steps:
      - measure:
          run: fib measure rounds=50 92
          warmup: 1
          rounds: 6
          # The course's estimator, beside the median.
          estimator: two-sigma

  - name: limbs against decimal
    steps:
      - measure:
          run: fib measure rounds=3 mode=$mode 100 300 1000 3000 10000 30000
          sweep: { mode: [limbs, decimal] }
          warmup: 1
          rounds: 6
        expect:
          metrics: { metric: user, params: { mode: limbs, k: 30000 }, against: { mode: decimal }, max: -10% }

  # The crossovers move with the processor, so only the ends of each range are judged.
  - name: schoolbook against Karatsuba
    steps:
      - measure:
          run: fib measure rounds=3 multiplier=$multiplier 8x8 12x12 16x16 20x20 24x24 28x28 32x32 48x48 64x64 128x128
          sweep: { multiplier: [schoolbook, karatsuba] }
          warmup: 1
          rounds: 6
        expect:
          metrics:
            - { metric: kernel, params: { limbs: 8 }, against: { multiplier: schoolbook }, min: 0% }
            - { metric: kernel, params: { limbs: 128 }, against: { multiplier: schoolbook }, max: 0% }

  - name: Karatsuba against Schönhage–Strassen
    steps:
      - measure:
          run: fib measure multiplier=$multiplier 128x128 512x512 1024x1024 1536x1536 2048x2048 4096x4096
          sweep: { multiplier: [karatsuba, ssa] }
          warmup: 1
          rounds: 6
        expect:
          metrics:
            - { metric: kernel, params: { limbs: 128 }, against: { multiplier: karatsuba }, min: 0% }
            - { metric: kernel, params: { limbs: 4096 }, against: { multiplier: karatsuba }, max: 0% }

  # F(100,000) fills three new pages, whose faults fall into the crossing unless mlock has taken them beforehand.
  - name: with and without mlock
    steps:
      - measure:
          run: fib measure rounds=5 mode=limbs faults=on mlock=$mlock 100000
          sweep: { mlock: [off, on] }
          warmup: 1
          rounds: 6
        expect:
          metrics:
            - { metric: faults, params: { mlock: on }, max: 0 }
            - { metric: faults, params: { mlock: off }, min: 1 }
            - { metric: crossing, against: { mlock: off }, max: -10% }
