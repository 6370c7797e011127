name: policies
programs: [../../guest/sched/priorities.c, ../../guest/sched/contend.c]
tests:
  - name: each policy takes exactly the priorities that it offers
    steps:
      - run: priorities
        expect:
          stdout: |
            other: offers 0..0, takes 0..0
            batch: offers 0..0, takes 0..0
            idle: offers 0..0, takes 0..0
            fifo: offers 1..99, takes 1..99
            rr: offers 1..99, takes 1..99
            nice: takes -20..19
      - name: an unprivileged task can only step back
        run: priorities --unprivileged
        expect:
          stdout: |
            other: offers 0..0, takes 0..0
            batch: offers 0..0, takes 0..0
            idle: offers 0..0, takes 0..0
            fifo: offers 1..99, takes none
            rr: offers 1..99, takes none
            nice: takes 0..19

  - name: a FIFO task keeps a normal one off its CPU
    steps:
      - name: two normal tasks take turns
        run: contend other 0 other 0
        expect: { stdout: { verify: { module: ./turns.js, with: { turns: many } } } }
      - name: beside a FIFO task, the normal one gets only the kernel's reserve
        run: contend fifo 1 other 0
        expect: { stdout: { verify: { module: ./turns.js, with: { turns: reserve } } } }

  - name: among real-time tasks, only RR takes turns, and only with an equal
    steps:
      - name: a FIFO task keeps its equal waiting
        run: contend fifo 5 fifo 5
        expect: { stdout: { verify: { module: ./turns.js, with: { turns: none } } } }
      - name: two equal RR tasks take turns
        run: contend rr 5 rr 5
        expect: { stdout: { verify: { module: ./turns.js, with: { turns: some } } } }
      - name: an RR task keeps a lower one waiting
        run: contend rr 6 rr 5
        expect: { stdout: { verify: { module: ./turns.js, with: { turns: none } } } }
