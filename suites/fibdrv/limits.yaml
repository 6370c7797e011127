# How a request for a big number fails: k is too large, the buffer is too small, memory runs out, or a kill arrives.
name: fibdrv limits
modules:
  - { path: ../../kmod/fibdrv, params: { mode: limbs } }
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
  - name: k ends at ten million, with ERANGE
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { lseek: { fd: dev, offset: 10000000 }, expect: { ret: 10000000 } }
      - { name: the limit itself only lacks room, read: { fd: dev, count: 8 }, expect: { errno: EOVERFLOW } }
      - { lseek: { fd: dev, offset: 10000001 }, expect: { errno: ERANGE } }
      - { lseek: { fd: dev, offset: 9223372036854775807, whence: cur }, expect: { errno: ERANGE } }
      - { lseek: { fd: dev, offset: -1 }, expect: { errno: EINVAL } }
      - { name: a refused seek moves nothing, lseek: { fd: dev, offset: 0, whence: cur }, expect: { ret: 10000000 } }
      - { read: { fd: dev, count: 8, offset: 10000001 }, expect: { errno: ERANGE } }
      - { lseek: { fd: dev, offset: 9999906, whence: end }, expect: { ret: 94 } }

  - name: a read gives the whole number or none of it
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { name: zero is one limb, read: { fd: dev, count: 64 }, expect: { ret: 8, data: { hex: "0000000000000000" } } }
      - lseek: { fd: dev, offset: 94 }
      - name: F(94) takes 16 bytes and gets 15
        read: { fd: dev, count: 15 }
        expect: { errno: EOVERFLOW }
      - read: { fd: dev, count: 16 }
        expect: { ret: 16, data: { hex: bff60b84d08af311 0100000000000000 } }
      - { lseek: { fd: dev, offset: 0, whence: cur }, expect: { ret: 94 } }

  - name: short and bad buffers
    steps:
      - run: fib buffers mode=limbs 30000
        expect: &refusals
          stdout: |
            exact count: ok
            one byte more: ok
            one byte less: EOVERFLOW
            no bytes: ok
            bad pointer: EFAULT
            bad last byte: EFAULT
      - run: fib buffers mode=decimal 30000
        expect: *refusals

  - name: ioctls refuse bad lengths and pointers
    steps:
      - run: fib ioctls 200
        expect:
          stdout: |
            get to a bad pointer: EFAULT
            set from a bad pointer: EFAULT
            multiply: ok
            bad request: EFAULT
            bad first operand: EFAULT
            bad second operand: EFAULT
            bad product: EFAULT
            no limbs: EINVAL
            too many limbs: ERANGE
            lengths that wrap: ERANGE
            decimal: ok
            bad request: EFAULT
            bad operand: EFAULT
            bad digits: EFAULT
            exact room: ok
            one byte less: EOVERFLOW
      - open: { path: /dev/fibonacci, as: dev }
      - { ioctl: { fd: dev, request: 0xfb7f, arg: 0 }, expect: { errno: ENOTTY } }

  # Without the kill, every computation but the transform would run for minutes or hours, and the test would time out.
  - name: a kill ends each kind of long computation
    steps:
      - run: >-
          fib kill algorithm=iterate 10000000
          multiplier=ssa 1000000x1000000
          multiplier=schoolbook 1000000x1000000
          multiplier=karatsuba karatsuba_threshold=2 1000000x1000000
          decimal_threshold=1048576 digits:500000
        expect: { stdout: { matches: '^(killed\n){5}' } }
      - open: { path: /dev/fibonacci, as: dev }
      - { read: { fd: dev, count: 8, offset: 10 }, expect: { data: { hex: "3700000000000000" } } }

  # The low thresholds make a small number reach every allocation. A leak would be a finding.
  - name: every failed allocation gives ENOMEM
    requires: { kconfig: [CONFIG_FAILSLAB=y, CONFIG_FAULT_INJECTION_DEBUG_FS=y] }
    steps:
      - run: |
          cd /sys/kernel/debug
          echo N > failslab/ignore-gfp-wait
          for kind in fail*/verbose; do echo 0 > $kind; done
      - run: fib faults mode=decimal karatsuba_threshold=2 ssa_threshold=8 decimal_threshold=8 2001
        expect: { stdout: { min: 50 } }
