# Every target must run these steps in the same way. No kernel is damaged. Tests named "fails ..." must fail.
name: contract
modules: [../greeter]
programs: [./samples.c]
files: { /etc/hostname: ./steps.yaml }
tests:
  - name: a command runs in busybox, as root in /tmp
    steps:
      - run: echo $(id -u) $PWD $HOME $PATH $(readlink /bin/sh); cat /dev/stdin; echo oh >/dev/stderr; exit 3
        expect: { exit: 3, stdout: "0 /tmp /root /usr/local/bin:/bin busybox", stderr: oh }

  - name: a module is loaded, and its lines are read
    steps:
      - log: { contains: ", kernel" }
      - unload: greeter_test
      - load: { module: greeter_test, params: { whom: runner } }
      - log: { contains: ", runner" }
      - open: { path: /sys/module/greeter_test/parameters/whom, flags: [rdonly], as: whom }
      - read: { fd: whom, count: 3 }
        expect: { ret: 3, data: run }

  - name: nothing is left of test $n's forerunner
    for: { n: [1, 2] }
    steps:
      - run: head -n 1 /etc/hostname; ls -A /tmp /dev/shm /mnt; ps | grep -c '[s]leep 987' || true
        expect: { stdout: { matches: '^# Every target.*\n/dev/shm:\n\n/mnt:\n\n/tmp:\n0\n$' } }
      - run: mount -t tmpfs none /mnt; touch /tmp/x /dev/shm/x /mnt/x; echo >/etc/hostname; rm /bin/head; setsid sleep 987 &

  - name: every order is tried
    steps:
      - interleave:
          a: [run: touch x]
          b: [run: test -e x]
        expect: { failing: 1 }

  - name: fails on a wrong answer
    steps:
      - open: { path: /dev/null, as: sink }
      - write: { fd: sink, data: abc }
        expect: { ret: 2 }

  - name: fails when it is too slow
    steps:
      - run: sleep 600
        timeout: 2s

  - name: a crash in a pipeline is seen
    findings: { expect: [{ kind: program-crash, matches: SIGABRT }] }
    steps:
      - run: sh -c 'kill -ABRT $$' | cat

  - name: samples are taken
    steps:
      - measure: { run: samples, rounds: 2 }
