name: mysyscall figures
requires: { kconfig: [CONFIG_MYSYSCALL=y] }
programs:
  - { name: mysyscall, sources: [../../guest/mysyscall/client.c, ../../guest/mysyscall/player.c] }
tests:
  - name: samples every switch, as the scheduler counts them
    steps:
      - run: mysyscall --rounds 200 --fifo --raw
        expect: { stdout: { verify: { module: ./figures.js, with: { sampled: 0.9 } } } }
      - name: the same through the device, on the other CPU
        run: mysyscall --rounds 200 --fifo --raw --device --cpu 0
        expect: { stdout: { verify: { module: ./figures.js, with: { sampled: 0.9 } } } }

  - name: leaves out the switches that come from other tasks
    steps:
      - run: |
          mkfifo spinning
          taskset 2 sh -c 'echo > spinning; while :; do :; done' > /dev/null 2>&1 &
          read line < spinning
          # A fast machine needs a longer game for the spinner to get several turns in it.
          for rounds in 400 4000 40000 100000; do
            mysyscall --rounds $rounds --cpu 1 --raw > game || exit
            switches=$(sed 's/.*"probeSwitches": \([0-9]*\).*/\1/' game)
            [ $switches -lt $((2 * rounds + 8)) ] || break
          done
          cat game
        expect: { stdout: { verify: { module: ./figures.js, with: { sampled: 0.1, disturbed: true } } } }

  - name: prints every sample for measure, less the probe's own cost
    steps:
      - run: mysyscall --rounds 100 --raw --measure
        expect: { stdout: { verify: ./measure-lines.js } }

  - name: the probe sees nothing while it is off
    steps:
      - run: for probe in --no-probe '' --no-probe --no-probe; do mysyscall --rounds 50 --raw $probe || exit; done
        expect: { stdout: { verify: ./probe-off.js } }
