# Checks that the driver's timing and the client's samples measure the right things. No test here judges speed.
name: fibdrv stopwatch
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
  # 0xfb03 is FIB_IOC_TIMED_K.
  - name: write reports this file's last computation
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { name: before any, write: { fd: dev, data: testing }, expect: { ret: 1 } }
      - { ioctl: { fd: dev, request: 0xfb03, arg: 0 }, expect: { errno: ENODATA } }
      - read: { fd: dev, count: 1, offset: 80 }
      - { ioctl: { fd: dev, request: 0xfb03, arg: 0 }, expect: { ret: 80 } }
      - close: { fd: dev }
      - open: { path: /dev/fibonacci, as: next }
      - { name: a new file inherits none, write: { fd: next, data: testing }, expect: { ret: 1 } }

  - name: the client's samples are whole, and the driver's time lies inside the caller's
    for:
      - plan: >-
          rounds=3 mode=by-count algorithm=iterate 92 algorithm=clz 0 92
          mode=limbs mlock=off 20000 mlock=on 20000 mode=decimal mlock=off 20000 mlock=on 20000
          multiplier=ssa mlock=off 300x200 mlock=on 300x200
    steps:
      - run: fib measure faults=on $plan
        expect: { stdout: { verify: ./samples.js } }
