# Big Fibonacci numbers against BigInt. A plan is the client's arguments; the oracle reads it too.
name: fibdrv big numbers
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
  - name: $what
    for:
      # Iteration to 5,000 is a quarter of a billion additions of limbs, each checked on a debug
      # kernel. Six equal shares keep every test well inside its timeout.
      - { what: every k from 0 to 2749 by iteration, plan: mode=limbs algorithm=iterate 0..2749 }
      - { what: every k from 2750 to 3469 by iteration, plan: mode=limbs algorithm=iterate 2750..3469 }
      - { what: every k from 3470 to 3969 by iteration, plan: mode=limbs algorithm=iterate 3470..3969 }
      - { what: every k from 3970 to 4369 by iteration, plan: mode=limbs algorithm=iterate 3970..4369 }
      - { what: every k from 4370 to 4709 by iteration, plan: mode=limbs algorithm=iterate 4370..4709 }
      - { what: every k from 4710 to 5000 by iteration, plan: mode=limbs algorithm=iterate 4710..5000 }
      - { what: every k to 5000 by doubling, plan: mode=limbs algorithm=double 0..5000 }
      - { what: every k to 5000 by doubling with clz, plan: mode=limbs algorithm=clz 0..5000 }
      - { what: every k to 5000 in decimal, plan: mode=decimal 0..5000 }

      # F(5000) has 55 limbs, so the tests above have crossed the boundaries below that. The
      # thresholds, which settings.yaml pins, are 28, 1536 and 160.
      - what: both sides of each limb boundary to 256, and of each threshold
        plan: >-
          mode=limbs limbs:55..256 halves:27 halves:1535 algorithm=iterate limbs:127..128
          mode=decimal algorithm=clz limbs:159 limbs:255

      - what: seeded large k, by each algorithm and multiplier
        plan: >-
          mode=limbs random:5:4:1000000 algorithm=double random:6:3:300000
          algorithm=iterate random:8:2:30000 algorithm=clz mode=decimal random:7:4:150000 mode=limbs
          multiplier=schoolbook 0..100 random:2:5:50000
          multiplier=karatsuba 0..100 random:3:5:50000
          multiplier=ssa 0..100 random:4:5:50000
    steps:
      - run: fib print $plan
        expect: { stdout: { verify: ./values.js } }

  - name: F(1000000) as limbs and in decimal
    for: [{ plan: mode=limbs 1000000 mode=decimal 1000000 }]
    steps:
      - run: fib print $plan
        expect: { stdout: { verify: ./values.js, matches: '^1000000 1953282128\d{208968}8242546875$$' } }
