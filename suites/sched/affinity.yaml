name: affinity
programs: [../../guest/sched/where.c]
tests:
  - name: busy tasks spread over both CPUs unless taskset confines them
    steps:
      - run: where
        expect: { stdout: "allowed on 0 1, ran on 0 1" }
      - name: the other CPU is idle, and stays so
        run: taskset 1 where
        expect: { stdout: "allowed on 0, ran on 0" }
      - run: taskset 2 where
        expect: { stdout: "allowed on 1, ran on 1" }
      - name: a mask with no CPU of this machine is refused
        run: taskset 4 where
        expect: { exit: 1, stderr: { contains: Invalid argument } }
