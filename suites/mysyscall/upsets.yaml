# The host is the player that calls first. Unless something ends them, the calls here would last
# for a million rounds or ten minutes.
name: mysyscall upsets
requires: { kconfig: [CONFIG_MYSYSCALL=y] }
programs:
  - name: mysyscall-upsets
    sources: [../../guest/mysyscall/upsets.c, ../../guest/mysyscall/player.c]
tests:
  - name: a kill, a signal or a timeout ends the game, and the partner is told
    steps:
      - run: mysyscall-upsets kill-waiting
        expect: { stdout: "host: SIGKILL\nafterwards: probe off" }
      - run: mysyscall-upsets kill-host
        expect: { stdout: "host: SIGKILL\nguest: EPIPE\nafterwards: probe off" }
      - run: mysyscall-upsets kill-guest
        expect: { stdout: "host: EPIPE\nguest: SIGKILL\nafterwards: probe off" }
      - name: a signal with a handler ends the game
        run: mysyscall-upsets handled-signal
        expect: { stdout: "host: EPIPE\nguest: EINTR\nafterwards: probe off" }
      - name: the earlier timeout ends the game for both
        run: mysyscall-upsets time-out
        expect: { stdout: "host: ETIMEDOUT\nguest: ETIMEDOUT\nafterwards: probe off" }

  - name: a third caller or a mistaken guest does not harm the host
    steps:
      - run: mysyscall-upsets intrude-before
        expect: { stdout: "intruder: EBUSY\nhost: ok\nguest: ok\nafterwards: probe off" }
      - run: mysyscall-upsets intrude-during
        expect: { stdout: "intruder: EBUSY\nhost: SIGKILL\nguest: EPIPE\nafterwards: probe off" }
      - name: a guest's mistake costs only the guest
        run: mysyscall-upsets disagree
        expect: { stdout: "guest: EINVAL\nhost: SIGKILL\nafterwards: probe off" }
      - run: mysyscall-upsets bad-buffer
        expect: { stdout: "host: ok\nguest: EFAULT\nafterwards: probe off" }

  - name: moving a player to another CPU ends the game
    steps:
      - run: mysyscall-upsets migrate
        expect: { stdout: "host: EXDEV\nguest: EXDEV\nafterwards: probe off" }

  - name: taking the CPU offline ends the game
    requires: { kconfig: [CONFIG_HOTPLUG_CPU=y] }
    steps:
      - run: mysyscall-upsets unplug
        expect: { stdout: "host: EXDEV\nguest: EXDEV\nintruder: ENODEV\nafterwards: probe off" }
