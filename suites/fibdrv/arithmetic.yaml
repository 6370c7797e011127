# The multipliers against each other and BigInt, and the decimal conversion, on operands that no
# Fibonacci number resembles: zero, all ones, a single bit, long runs, powers of ten.
name: fibdrv arithmetic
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
tests:
  - name: products $what
    for:
      # The operands are split as far as possible, lie around Karatsuba's threshold, or differ greatly in length.
      - what: of short operands
        plan: >-
          karatsuba_threshold=2 1x1 1x2 2x1 2x2 3x1 3x2 2x3 3x3 4x2 4x3 4x4 5x3 5x4 5x5 6x3 6x4 7x4 7x5
          7x7 8x7 8x8 9x5 9x6 9x8 9x9 15x16 16x16 17x16 17x17 31x33 33x17 33x18
          karatsuba_threshold=28 27x27 28x27 28x28 29x28 54x54 55x28 55x29 55x55 56x28 56x29 57x29 57x30
          1x300 300x2 28x300 201x101 201x102
      # The summed lengths fall on both sides of a power of two, where the transform changes its shape.
      # The last operands are at the threshold, and long enough that the ring must be rounded up.
      - what: that fill the transform, or just overflow it
        plan: 32x31 32x32 64x63 64x64 65x64 128x128 129x128 256x255 256x256 1536x1536
    steps:
      - run: fib multiply $plan
        expect: { stdout: { verify: ./products.js } }

  - name: digits on both sides of the threshold
    for: [{ plan: 1..20 62..65 159..161 255..256 500 decimal_threshold=2 1..34 }]
    steps:
      - run: fib decimal $plan
        expect: { stdout: { verify: ./digits.js } }
