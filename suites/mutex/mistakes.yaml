# Three locking mistakes that leave every value right. fibnaive makes each on request.
# The ioctl 0xfb03 returns the k whose timing a write would report.
name: mutex, mistakes
modules:
  - { path: ../../kmod/locking, load: false }
tests:
  - name: without a mistake, nothing is reported
    steps:
      - load: fibnaive
      - open: { path: /dev/fibnaive, as: one }
      - open: { path: /dev/fibnaive, as: two }
      - { read: { fd: one, count: 1, offset: 10 }, expect: { ret: 55 } }
      - { read: { fd: two, count: 1, offset: 20 }, expect: { ret: 6765 } }
      - { ioctl: { fd: one, request: 0xfb03, arg: 0 }, expect: { ret: 10 } }
      - { write: { fd: one, data: x }, expect: { ret: { min: 1 } } }

  - name: a global timing races, even with a descriptor each
    steps:
      - load: { module: fibnaive, params: { global_timing: 1 } }
      - open: { path: /dev/fibnaive, as: one }
      - open: { path: /dev/fibnaive, as: two }
      - interleave:
          a:
            - { read: { fd: one, count: 1, offset: 10 }, expect: { ret: 55 } }
            - { ioctl: { fd: one, request: 0xfb03, arg: 0 }, expect: { ret: 10 } }
          b:
            - { read: { fd: two, count: 1, offset: 20 }, expect: { ret: 6765 } }
        expect: { failing: 1 }

  - name: with a global timing the values are right, and the timing is the other file's
    steps:
      - load: { module: fibnaive, params: { global_timing: 1 } }
      - open: { path: /dev/fibnaive, as: one }
      - open: { path: /dev/fibnaive, as: two }
      - { read: { fd: one, count: 1, offset: 10 }, expect: { ret: 55 } }
      - { read: { fd: two, count: 1, offset: 20 }, expect: { ret: 6765 } }
      - { ioctl: { fd: one, request: 0xfb03, arg: 0 }, expect: { ret: 20 } }

  - name: lockdep reports a mutex held from open to close
    requires: { kconfig: [CONFIG_PROVE_LOCKING=y] }
    steps:
      - load: { module: fibnaive, params: { hold_open: 1 } }
      - open: { path: /dev/fibnaive, as: dev }
      - { open: { path: /dev/fibnaive }, expect: { errno: EBUSY } }
    findings:
      expect: [{ kind: lockdep, matches: 'lock held when returning to user space[^]*open_lock' }]

  # One thread cannot deadlock here. Lockdep needs only to have seen each order once.
  - name: lockdep reports two locks taken in both orders
    requires: { kconfig: [CONFIG_PROVE_LOCKING=y] }
    steps:
      - load: { module: fibnaive, params: { invert: 1 } }
      - open: { path: /dev/fibnaive, as: dev }
      - { read: { fd: dev, count: 1, offset: 10 }, expect: { ret: 55 } }
      - write: { fd: dev, data: x }
    findings:
      expect: [{ kind: lockdep, matches: 'circular locking dependency[^]*latest_lock' }]
