# Two threads and a driver that admits any number of open files. Compare exclusive-on.yaml.
name: mutex, exclusive open off
modules:
  - { path: ../../kmod/fibdrv, params: { exclusive: 0 } }
tests:
  - name: a shared descriptor races just the same
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - interleave:
          a: [lseek: { fd: dev, offset: 10 }, { read: { fd: dev, count: 1 }, expect: { ret: 55 } }]
          b: [lseek: { fd: dev, offset: 20 }, { read: { fd: dev, count: 1 }, expect: { ret: 6765 } }]
        expect: { failing: 4 }

  - name: a shared descriptor is safe with pread, on two CPUs at once
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - parallel:
          a:
            cpu: 0
            steps:
              - repeat: { times: 50, steps: [{ read: { fd: dev, count: 1, offset: 10 }, expect: { ret: 55 } }] }
          b:
            cpu: 1
            steps:
              - repeat: { times: 50, steps: [{ read: { fd: dev, count: 1, offset: 20 }, expect: { ret: 6765 } }] }

  - name: a shared descriptor is safe with pread, in every order
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - interleave:
          a: [lseek: { fd: dev, offset: 30 }, { read: { fd: dev, count: 1, offset: 10 }, expect: { ret: 55 } }]
          b: [{ read: { fd: dev, count: 1, offset: 20 }, expect: { ret: 6765 } }]

  - name: a descriptor each gives the right values
    steps:
      - open: { path: /dev/fibonacci, as: one }
      - open: { path: /dev/fibonacci, as: two }
      - interleave:
          a: [lseek: { fd: one, offset: 10 }, { read: { fd: one, count: 1 }, expect: { ret: 55 } }]
          b: [lseek: { fd: two, offset: 20 }, { read: { fd: two, count: 1 }, expect: { ret: 6765 } }]

  # 0xfb03 is FIB_IOC_TIMED_K. mistakes.yaml runs the same orders on a driver with one global timing.
  - name: a descriptor each keeps its own timing
    steps:
      - open: { path: /dev/fibonacci, as: one }
      - open: { path: /dev/fibonacci, as: two }
      - interleave:
          a:
            - { read: { fd: one, count: 1, offset: 10 }, expect: { ret: 55 } }
            - { ioctl: { fd: one, request: 0xfb03, arg: 0 }, expect: { ret: 10 } }
          b:
            - { read: { fd: two, count: 1, offset: 20 }, expect: { ret: 6765 } }
