name: mysyscall refusals
requires: { kconfig: [CONFIG_MYSYSCALL=y] }
programs:
  - name: mysyscall-refusals
    sources: [../../guest/mysyscall/refusals.c, ../../guest/mysyscall/player.c]
tests:
  - name: the $entry entry answers each mistake with its errno
    for: { entry: [default, device] }
    steps:
      - run: mysyscall-refusals $entry
        expect:
          stdout: |
            not pinned: EXDEV
            nothing wrong, but nobody comes: ETIMEDOUT
            no structure: EFAULT
            a short structure: EINVAL
            a longer structure, zero at its end: ETIMEDOUT
            a longer structure, in use at its end: E2BIG
            an unknown flag: EINVAL
            no rounds: ERANGE
            the most rounds: ETIMEDOUT
            too many rounds: ERANGE
            no timeout: ERANGE
            too long a timeout: ERANGE
            no such CPU: ENODEV
            pinned to another CPU: EXDEV
            partner 0: ESRCH
            a negative partner: ESRCH
            no such partner: ESRCH
            its own partner: EINVAL
            unprivileged: EPERM

  - name: the device knows no other request
    steps:
      - open: { path: /dev/mysyscall, as: dev }
      - ioctl: { fd: dev, request: 0xc04079e1, size: 64 }
        expect: { errno: ENOTTY }
