# A race inside the kernel, where no order of whole system calls can show it. In cursor mode all
# files share one pair of numbers, under a mutex that locked=0 drops.
#
# The tests without the lock keep racing until the race shows, so they do not depend on a lucky schedule.
name: mutex, the cursor
modules:
  - { path: ../../kmod/fibdrv, load: false }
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
  - name: with its lock, two CPUs get the right values and no detector speaks
    steps:
      - load: { module: fibdrv, params: { exclusive: 0, mode: cursor } }
      - run: fib race 20000
        expect: { stdout: 0 wrong }

  - name: without its lock, one reader gets the right values
    for: [{ plan: 0..92 random:1:200:92 }]
    steps:
      - load: { module: fibdrv, params: { locked: 0, mode: cursor } }
      - run: fib print $plan
        expect: { stdout: { verify: ../fibdrv/values.js } }

  - name: without its lock, two readers get wrong values
    steps:
      - load: { module: fibdrv, params: { exclusive: 0, locked: 0, mode: cursor } }
      - run: fib race until-wrong
        expect: { stdout: { matches: '^F\(\d+\) came as \d+, not \d+$' } }
    findings:
      allow: [{ kind: kcsan, matches: fib_cursor_walk, reason: it is the race that this test is about }]

  - name: without its lock, KCSAN reports the race
    requires: { kconfig: [CONFIG_KCSAN=y] }
    steps:
      - load: { module: fibdrv, params: { exclusive: 0, locked: 0, mode: cursor } }
      - run: fib race forever > /dev/null 2>&1 &
      - log: { matches: 'KCSAN: data-race in .*cursor' }
    findings:
      expect: [{ kind: kcsan, matches: fib_cursor_walk }]
