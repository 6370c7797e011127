# The switches in kxo_state (display, resume, end) and the module's parameters.
# A sleep here only gives a wrong module time to show itself: a right one passes however long it lasts.
name: kxo-control
modules:
  - { path: ../../kmod/kxo, load: false }
tests:
  - name: kxo_state starts as 1 1 0 and keeps each switch apart
    steps:
      - load: kxo
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - { read: { fd: state, count: 64 }, expect: { data: { hex: 31 20 31 20 30 0a } } }
      - { write: { fd: state, data: "0 1 0\n" }, expect: { ret: 6 } }
      - { read: { fd: state, count: 64, offset: 0 }, expect: { data: 0 1 0 } }
      - { write: { fd: state, data: 1 0 0 }, expect: { ret: 5 } }
      - { read: { fd: state, count: 64, offset: 0 }, expect: { data: 1 0 0 } }
      - write: { fd: state, data: 0 0 1 }
      - { read: { fd: state, count: 64, offset: 0 }, expect: { data: 0 0 1 } }

  - name: kxo_state refuses anything but three switches
    steps:
      - load: kxo
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - { name: write 2 as display, write: { fd: state, data: 2 0 1 }, expect: &refused { errno: EINVAL } }
      - { name: write x as resume, write: { fd: state, data: 0 x 1 }, expect: *refused }
      - { name: write / as end, write: { fd: state, data: 0 0 / }, expect: *refused }
      - { name: write two switches, write: { fd: state, data: "0 0\n" }, expect: *refused }
      - { name: write four switches, write: { fd: state, data: 0 0 1 1 }, expect: *refused }
      - { name: write 10 as end, write: { fd: state, data: 0 0 10 }, expect: *refused }
      - { name: write a comma after display, write: { fd: state, data: "0,0 1" }, expect: *refused }
      - { name: write a comma after resume, write: { fd: state, data: "0 0,1" }, expect: *refused }
      - { name: write a final NUL, write: { fd: state, hex: 30 20 30 20 31 00 }, expect: *refused }
      - { name: write two lines, write: { fd: state, data: "0 0 1\n0 0 1\n" }, expect: *refused }
      - { name: write a bare newline, write: { fd: state, hex: 0a }, expect: *refused }
      - { name: nothing changed, read: { fd: state, count: 64, offset: 0 }, expect: { data: 1 1 0 } }

  - name: display 0 sends nothing while play goes on
    steps:
      - load: { module: kxo, params: { tick_us: 100, iterations: 1, depth: 1, games: 3 } }
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - write: { fd: state, data: 0 1 0 }
      - open: { path: /dev/kxo, as: frames }
      - open: { path: /dev/kxo-moves, as: moves }
      - { name: the match ends without a frame, read: { fd: frames, count: 66 }, expect: { ret: 0 } }
      - { name: and without a move, read: { fd: moves, count: 1 }, expect: { ret: 0 } }
      - name: yet three games were played
        run: cd /sys/class/kxo/kxo/stats; read -r o < o_wins; read -r x < x_wins; read -r d < draws; echo $((o + x + d))
        expect: { stdout: 3 }

  - name: display 1 brings the moves back, from the start of a game
    steps:
      - load: { module: kxo, params: { tick_us: 1000, seed: 1, iterations: 1, depth: 2 } }
      - run: |
          set -e; cd /sys/class/kxo/kxo
          echo 0 1 0 > kxo_state
          exec 3< /dev/kxo-moves
          until read -r n < stats/moves && [ "$n" -ge 2 ]; do :; done
          echo 1 1 0 > kxo_state
          dd bs=1 count=20 <&3
        expect:
          stdout:
            verify: { module: ./oracles/excerpt.js, with: { protocol: compact, moves: 20 } }

  - name: resume 0 holds play where it is, and changes no game
    steps:
      - load: { module: kxo, params: { tick_us: 2000, seed: 1, iterations: 50, depth: 3, games: 4 } }
      - run: |
          set -e; echo '[compact unpaused]'; cat /dev/kxo-moves
          cd /sys/class/kxo/kxo
          echo 1 0 0 > kxo_state
          exec 3< /dev/kxo-moves
          for moves in 1 2 3; do
            read -r before < stats/moves; usleep 30000; read -r n < stats/moves
            echo "$((n - before)) moves in pause $moves" >&2
            echo 1 1 0 > kxo_state
            until read -r n < stats/moves && [ "$n" -ge "$moves" ]; do :; done
            echo 1 0 0 > kxo_state
          done
          echo 1 1 0 > kxo_state
          echo '[compact paused]'; cat <&3
        expect:
          stderr: |
            0 moves in pause 1
            0 moves in pause 2
            0 moves in pause 3
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: 4, depth: 3 } }

  - name: end 1 stops after the current game, and end 0 starts the next
    steps:
      - load: { module: kxo, params: { tick_us: 1000, seed: 1, iterations: 1, depth: 1, fifo_size: 1048576 } }
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - write: { fd: state, data: 1 1 1 }
      - open: { path: /dev/kxo, as: frames }
      - { name: wait for the end of the game, poll: { fd: frames, events: [hup] } }
      - read: { fd: frames, count: 4096 }
        expect:
          data:
            verify: { module: ./oracles/referee.js, with: { games: 1 } }
      - { name: end of file, read: { fd: frames, count: 66 }, expect: { ret: 0 } }
      - write: { fd: state, data: 1 1 0 }
      - name: X opens the second game
        read: { fd: frames, count: 66 }
        expect: { data: { matches: '(?<![^])[^OX]*X[^OX]*(?![^])' } }
      - close: { fd: frames }
      - open: { path: /dev/kxo-moves, as: moves }
      - { name: wait until a game is under way, poll: { fd: moves } }
      - write: { fd: state, data: 1 1 1 }
      - { name: wait for the end of that game, poll: { fd: moves, events: [hup] } }
      - read: { fd: moves, count: 1048576 }
        expect:
          data:
            verify: { module: ./oracles/referee.js, with: { protocol: compact } }

  - name: a parameter out of range is refused
    steps:
      - { load: { module: kxo, params: { tick_us: 99 } }, expect: *refused }
      - { load: { module: kxo, params: { iterations: 0 } }, expect: *refused }
      - { load: { module: kxo, params: { iterations: 100001 } }, expect: *refused }
      - { load: { module: kxo, params: { depth: 0 } }, expect: *refused }
      - { load: { module: kxo, params: { depth: 17 } }, expect: *refused }
      - { load: { module: kxo, params: { fifo_size: 64 } }, expect: *refused }
      - { load: { module: kxo, params: { fifo_size: 1000 } }, expect: *refused }
      - load: kxo
      - open: { path: /sys/module/kxo/parameters/delay_us, as: delay }
      - write: { fd: delay, data: 15 }
      - { write: { fd: delay, data: 1001 }, expect: *refused }
      - { write: { fd: delay, data: -1 }, expect: *refused }
      - { read: { fd: delay, count: 16, offset: 0 }, expect: { data: 15 } }
