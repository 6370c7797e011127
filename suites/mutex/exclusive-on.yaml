# Two threads and a driver that admits one open file. exclusive-off.yaml asks the same questions
# without that rule, and only the answer for two descriptors changes.
name: mutex, exclusive open on
modules: [../../kmod/fibdrv]
tests:
  # Only the two orders in which one thread ends before the other begins are right.
  - name: a shared descriptor races
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - interleave:
          a: [lseek: { fd: dev, offset: 10 }, { read: { fd: dev, count: 1 }, expect: { ret: 55 } }]
          b: [lseek: { fd: dev, offset: 20 }, { read: { fd: dev, count: 1 }, expect: { ret: 6765 } }]
        expect: { failing: 4 }

  - name: one of those orders, spelled out
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { name: a asks for F(10), lseek: { fd: dev, offset: 10 } }
      - { name: b asks for F(20), lseek: { fd: dev, offset: 20 } }
      - { name: a gets F(20), read: { fd: dev, count: 1 }, expect: { ret: 6765 } }

  - name: a shared descriptor is safe with pread
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - interleave:
          a: [lseek: { fd: dev, offset: 30 }, { read: { fd: dev, count: 1, offset: 10 }, expect: { ret: 55 } }]
          b: [{ read: { fd: dev, count: 1, offset: 20 }, expect: { ret: 6765 } }]

  - name: a second descriptor gets EBUSY, in a thread or a process
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - parallel:
          owner: [{ read: { fd: dev, count: 1, offset: 10 }, expect: { ret: 55 } }]
          thread: [{ open: { path: /dev/fibonacci }, expect: { errno: EBUSY } }]
          process: { process: true, steps: [{ open: { path: /dev/fibonacci }, expect: { errno: EBUSY } }] }

  # A mutex could not do this: only its owner may release it.
  - name: one thread may close what another opened
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - parallel:
          closer: [close: { fd: dev }, open: { path: /dev/fibonacci }]
          bystander: [open: { path: /dev/null }]
