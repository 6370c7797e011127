# /dev/kxo and /dev/kxo-moves as files: blocking, sizes, full FIFOs, several readers, and the module's life.
name: kxo-device
modules:
  - { path: ../../kmod/kxo, load: false }
programs: [../../guest/kxo/xo-misuse.c, ../../guest/kxo/xo-latency.c]
tests:
  # The match never ends, because the wake-up at its end would hide a missing wake-up after a move.
  - name: a move wakes a blocked read and a blocked poll
    steps:
      - load: kxo
      - open: { path: /dev/kxo, as: dev }
      - repeat:
          times: 2
          steps:
            - name: block in read until a move wakes the reader
              timeout: 20s
              read: { fd: dev, count: 66 }
              expect:
                data:
                  verify: { module: ./oracles/excerpt.js, with: { moves: 1 } }
            - name: block in poll until a move wakes the reader
              timeout: 20s
              poll: { fd: dev, events: [in, rdnorm, out] }
              expect: { revents: [in, rdnorm] }
            - read: { fd: dev, count: 66 }
              expect: { ret: 66 }

  - name: $node before the first move
    for: { node: [/dev/kxo, /dev/kxo-moves] }
    steps:
      - load: { module: kxo, params: { tick_us: 60000000 } }
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - write: { fd: state, data: 1 0 0 }
      - open: { path: $node, flags: [rdwr, nonblock], as: impatient }
      - open: { path: $node, as: dev }
      - { read: { fd: impatient, count: 66 }, expect: { errno: EAGAIN } }
      - { poll: { fd: dev, wait: 0ms }, expect: { ret: 0 } }
      - { name: a read of no bytes does not block, read: { fd: dev, count: 0 }, expect: { ret: 0 } }
      - { name: there is no stamp yet, ioctl: { fd: dev, request: 0x80087840, size: 8 }, expect: { errno: ENODATA } }
      - { ioctl: { fd: dev, request: 0x80087841, size: 8 }, expect: { errno: ENOTTY } }
      - { write: { fd: dev, data: x }, expect: { errno: EINVAL } }
      - { lseek: { fd: dev, offset: 0 }, expect: { errno: ESPIPE } }
      - { name: leave the timer pending for the last close, write: { fd: state, data: 1 1 0 } }

  - name: a read ends on a frame's end unless not even one fits
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 1, depth: 1, games: 2 } }
      - open: { path: /dev/kxo, as: dev }
      - { name: wait for the end of the match, poll: { fd: dev, events: [hup] } }
      - { poll: { fd: dev }, expect: { revents: [in, hup] } }
      - { name: a read of no bytes returns with frames waiting, read: { fd: dev, count: 0 }, expect: { ret: 0 } }
      - { read: { fd: dev, count: 2 }, expect: { data: { hex: 0a0a } } }
      - read: { fd: dev, count: 129 }
        expect: { ret: 64, data: { matches: '^([O ](\|[O ]){3}\n-{7}\n){4}' } }
      - { read: { fd: dev, count: 131 }, expect: { ret: 66 } }
      - read: { fd: dev, count: 132 }
        expect:
          data:
            verify: { module: ./oracles/excerpt.js, with: { moves: 2 } }
      - read: { fd: dev, count: 65536 }
      - { name: end of file, read: { fd: dev, count: 66 }, expect: { ret: 0 } }
      - { poll: { fd: dev }, expect: { revents: [hup] } }
      - close: { fd: dev }
      - name: reads of 7 bytes add up to the match
        run: dd if=/dev/kxo bs=7
        expect:
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: 2 } }

  - name: a bad pointer costs no frame, and a signal ends a wait
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 1, depth: 1, games: 2 } }
      - run: xo-misuse pointers
        expect:
          stderr: |
            no room: EFAULT
            room for half a frame: EFAULT
            room for a frame and a half: 66
            no room for the stamp: EFAULT
            end: 0
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: 2 } }
      - run: echo 1 0 0 > /sys/class/kxo/kxo/kxo_state && xo-misuse signal
        expect: { stderr: "read: EINTR" }

  # 256 bytes hold three frames with their stamps, and nearly half of a fourth.
  - name: a full FIFO drops whole frames
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 1, depth: 1, fifo_size: 256 } }
      - name: let the FIFO overflow, then read on
        run: |
          exec 3< /dev/kxo
          until read -r n < /sys/class/kxo/kxo/stats/moves && [ "$n" -ge 10 ]; do :; done
          dd bs=66 count=40 <&3
        expect:
          stdout:
            verify: { module: ./oracles/excerpt.js, with: { moves: 40 } }

  - name: a full FIFO keeps the oldest frames and holds up no other reader
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 1, depth: 1, fifo_size: 256, games: 1 } }
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - write: { fd: state, data: 1 0 0 }
      - open: { path: /dev/kxo, as: frames }
      - open: { path: /dev/kxo-moves, as: moves }
      - write: { fd: state, data: 1 1 0 }
      - { name: wait for the end of the match, poll: { fd: frames, events: [hup] } }
      - name: the first frame is still the opening move
        read: { fd: frames, count: 66 }
        expect: { data: { matches: '(?<![^])[^OX]*O[^OX]*(?![^])' } }
      - { name: two more fitted, read: { fd: frames, count: 4096 }, expect: { ret: 132 } }
      - read: { fd: moves, count: 4096 }
        expect:
          data:
            verify: { module: ./oracles/referee.js, with: { protocol: compact, games: 1 } }
      - name: every other move counts as an overflow
        run: cd /sys/class/kxo/kxo/stats; read -r moves < moves; read -r lost < overflows; echo $((moves - lost))
        expect: { stdout: 3 }

  - name: a compact reader that falls behind never misses the middle of a game
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 1, depth: 1, fifo_size: 128 } }
      - run: |
          exec 3< /dev/kxo-moves
          for round in 1 2 3 4; do
            read -r before < /sys/class/kxo/kxo/stats/overflows
            until read -r n < /sys/class/kxo/kxo/stats/overflows && [ "$n" -gt "$before" ]; do :; done
            dd bs=1 count=25 <&3
          done
        expect:
          stdout:
            verify: { module: ./oracles/excerpt.js, with: { protocol: compact, moves: 100 } }

  - name: a compact reader that comes late gets the game from its first move
    steps:
      - load: { module: kxo, params: { tick_us: 10000, seed: 1, iterations: 1, depth: 2 } }
      - open: { path: /dev/kxo, as: first }
      - { read: { fd: first, count: 66 }, expect: { ret: 66 } }
      - repeat:
          times: 3
          steps:
            - run: dd if=/dev/kxo-moves bs=1 count=8
              expect:
                stdout:
                  verify: { module: ./oracles/excerpt.js, with: { protocol: compact, moves: 8 } }

  - name: the first open starts play and the last close stops it
    steps:
      - load: { module: kxo, params: { tick_us: 100, iterations: 1, depth: 1 } }
      - run: |
          set -e; cd /sys/class/kxo/kxo/stats
          moves() { read -r n < moves; }
          usleep 30000; moves; echo "before the first open: $n moves"
          exec 3< /dev/kxo 4< /dev/kxo-moves
          exec 3<&-
          moves; before=$n; while moves; [ "$n" = "$before" ]; do :; done
          exec 4<&-
          moves; before=$n; usleep 30000; moves; echo "after the last close: $((n - before)) moves"
        expect:
          stdout: |
            before the first open: 0 moves
            after the last close: 0 moves

  - name: the module cannot be unloaded while a device is open
    steps:
      - load: { module: kxo, params: { tick_us: 100, iterations: 100000, depth: 16 } }
      - open: { path: /dev/kxo, as: frames }
      - { name: unload while /dev/kxo is open, unload: kxo, expect: { errno: EAGAIN } }
      - open: { path: /dev/kxo-moves, as: moves }
      - close: { fd: frames }
      - { name: unload while /dev/kxo-moves is open, unload: kxo, expect: { errno: EAGAIN } }
      - { name: close in the middle of a long search, close: { fd: moves } }
      - unload: kxo
      - { open: { path: /dev/kxo }, expect: { errno: ENOENT } }
      - { open: { path: /dev/kxo-moves }, expect: { errno: ENOENT } }
      - { open: { path: /sys/class/kxo, flags: [rdonly] }, expect: { errno: ENOENT } }
      - { name: load it again, load: kxo }

  - name: racing opens, closes and pauses leave the next match as it would have been
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 20, depth: 5, games: 2 } }
      - run: cat /dev/kxo-moves > undisturbed
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - parallel:
          frames:
            cpu: 0
            steps:
              - repeat:
                  times: 20
                  steps: [open: { path: /dev/kxo, as: a }, read: { fd: a, count: 66 }, close: { fd: a }]
          moves:
            cpu: 1
            steps:
              - repeat: { times: 20, steps: [open: { path: /dev/kxo-moves, as: b }, close: { fd: b }] }
          control:
            - repeat: { times: 20, steps: [write: { fd: state, data: 0 0 0 }, write: { fd: state, data: 1 1 0 }] }
      - run: echo '[compact before]'; cat undisturbed; echo '[compact after]'; cat /dev/kxo-moves
        expect:
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: 2, depth: 5 } }

  - name: xo-latency reports every $protocol move, with the injected delay in it
    for: [{ protocol: classic, flag: "--samples 20" }, { protocol: compact, flag: "--samples 20 --compact" }]
    steps:
      - load: { module: kxo, params: { tick_us: 1000, iterations: 1, depth: 1, delay_us: 1000 } }
      - run: xo-latency $flag
        expect:
          stdout:
            verify: { module: ./oracles/samples.js, with: { count: 20, protocol: $protocol, delay_us: 1000 } }
      - name: it prints nothing when the samples run out
        run: echo 1 1 1 > /sys/class/kxo/kxo/kxo_state; xo-latency $flag
        expect: { exit: 1, stdout: "", stderr: { contains: the match is over } }
