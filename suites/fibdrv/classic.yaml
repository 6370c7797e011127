# The interface that existing clients rely on, with no parameter and no setting.
name: fibdrv classic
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
  - name: read returns F(k) and leaves the position alone
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { name: F(0) looks like end of file, read: { fd: dev, count: 1 }, expect: { ret: 0 } }
      - { lseek: { fd: dev, offset: 10 }, expect: { ret: 10 } }
      - { read: { fd: dev, count: 1 }, expect: { ret: 55 } }
      - { name: the count means nothing, read: { fd: dev, count: 0 }, expect: { ret: 55 } }
      - { lseek: { fd: dev, offset: 0, whence: cur }, expect: { ret: 10 } }
      - lseek: { fd: dev, offset: 92 }
      - { read: { fd: dev, count: 1 }, expect: { ret: 7540113804746346429 } }
      - close: { fd: dev }
      - name: it touches no buffer
        run: fib buffers 92
        expect:
          stdout: |
            exact count: ok
            one byte more: ok
            one byte less: ok
            no bytes: ok
            bad pointer: ok
            bad last byte: ok

  - name: lseek and pread clamp k to 0..92
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - { lseek: { fd: dev, offset: 92 }, expect: { ret: 92 } }
      - { lseek: { fd: dev, offset: 93 }, expect: { ret: 92 } }
      - { lseek: { fd: dev, offset: -1 }, expect: { ret: 0 } }
      - { lseek: { fd: dev, offset: 0, whence: end }, expect: { ret: 92 } }
      - { lseek: { fd: dev, offset: -1, whence: end }, expect: { ret: 92 } }
      - { lseek: { fd: dev, offset: 93, whence: end }, expect: { ret: 0 } }
      - { name: SEEK_END counts down, lseek: { fd: dev, offset: 2, whence: end }, expect: { ret: 90 } }
      - { lseek: { fd: dev, offset: -80, whence: cur }, expect: { ret: 10 } }
      - { lseek: { fd: dev, offset: 1, whence: data }, expect: { errno: EINVAL } }
      - name: a sum that would overflow
        lseek: { fd: dev, offset: 9223372036854775807, whence: cur }
        expect: { ret: 92 }
      - name: a difference that would overflow
        lseek: { fd: dev, offset: -9223372036854775808, whence: end }
        expect: { ret: 92 }
      - { name: 2^32 + 5 is not 5, lseek: { fd: dev, offset: 4294967301 }, expect: { ret: 92 } }
      - lseek: { fd: dev, offset: 0 }
      - { read: { fd: dev, count: 1, offset: 93 }, expect: { ret: 7540113804746346429 } }
      - { read: { fd: dev, count: 1, offset: 4294967301 }, expect: { ret: 7540113804746346429 } }
      - { lseek: { fd: dev, offset: 0, whence: cur }, expect: { ret: 0 } }

  - name: every k to 100, by each algorithm, by count and by the cursor
    for:
      - plan: >-
          algorithm=iterate 0..100 algorithm=double 0..100 algorithm=clz 0..100
          mode=by-count algorithm=iterate 0..100 algorithm=double 0..100 algorithm=clz 0..100
          mode=cursor 0..100 random:1:200:100
    steps:
      - run: fib print $plan
        expect: { stdout: { verify: ./values.js } }

  - name: admits one open file at a time
    steps:
      - open: { path: /dev/fibonacci, as: first }
      - { open: { path: /dev/fibonacci }, expect: { errno: EBUSY } }
      - { name: a refused open frees nothing, open: { path: /dev/fibonacci }, expect: { errno: EBUSY } }
      - { name: the module stays while it is open, unload: fibdrv, expect: { errno: EAGAIN } }
      - close: { fd: first }
      - { name: the device is free after close, open: { path: /dev/fibonacci } }
