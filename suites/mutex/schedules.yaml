# The cursor's race, one memory access at a time. cursor.yaml leaves the same race to two CPUs and luck.
name: mutex, schedules
modules:
  - { path: ../../kmod/fibdrv, load: false, params: { exclusive: 0, mode: cursor } }
tests:
  - name: without its lock, a switch inside the walk gives a wrong value
    steps:
      - load: { module: fibdrv, params: { locked: 0 } }
      - open: { path: /dev/fibonacci, as: one }
      - open: { path: /dev/fibonacci, as: two }
      - interleave: &readers
          a: [{ read: { fd: one, count: 1, offset: 3 }, expect: { ret: 2 } }]
          b: [{ read: { fd: two, count: 1, offset: 5 }, expect: { ret: 5 } }]
        at: accesses
        expect: { failing: { min: 1 } }

  - name: with its lock, no schedule does
    steps:
      - load: fibdrv
      - open: { path: /dev/fibonacci, as: one }
      - open: { path: /dev/fibonacci, as: two }
      - interleave: *readers
        at: accesses
