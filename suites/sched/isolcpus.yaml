name: isolcpus
cmdline: isolcpus=1
programs: [../../guest/sched/where.c]
tests:
  - name: busy tasks stay off the isolated CPU until they are put on it
    steps:
      - run: cat /sys/devices/system/cpu/isolated
        expect: { stdout: 1 }
      - run: where
        expect: { stdout: "allowed on 0, ran on 0" }
      - name: even when their mask allows it
        run: taskset 3 where
        expect: { stdout: "allowed on 0 1, ran on 0" }
      - name: taskset puts them on it
        run: taskset 2 where
        expect: { stdout: "allowed on 1, ran on 1" }
