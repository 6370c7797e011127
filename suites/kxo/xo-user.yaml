# xo-user, on a real pseudo-terminal. pty-drive types a key only once the screen shows what should precede it,
# and fails if the terminal is not left as it was found.
name: kxo-user
modules:
  - { path: ../../kmod/kxo, load: false }
programs:
  - ../../guest/kxo/pty-drive.c
  - name: xo-user
    sources:
      - ../../guest/kxo/xo-user.c
      - ../../guest/kxo/watch.c
      - ../../guest/kxo/local.c
      - ../../guest/kxo/terminal.c
      - ../../guest/kxo/coroutine.c
      - ../../kmod/kxo/game.c
      - ../../kmod/kxo/ai.c
      - ../../kmod/kxo/mcts.c
      - ../../kmod/kxo/negamax.c
tests:
  - name: $command draws whole games
    for: { command: [xo-user, xo-user --compact] }
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 1, iterations: 20, depth: 2, games: 3 } }
      - run: pty-drive expect 'The match is over.' -- $command
        expect:
          stdout:
            verify: { module: ./oracles/screen.js, with: { games: 3 } }

  - name: $command obeys Ctrl-P and Ctrl-Q
    for: { command: [xo-user, xo-user --compact] }
    steps:
      - load: { module: kxo, params: { tick_us: 10000, seed: 1, iterations: 1, depth: 1 } }
      - run: |
          cd /sys/class/kxo/kxo
          pty-drive expect Ctrl-Q \
            press P expect 'Display off.' sh 'read -r state < kxo_state; echo "state $state" >&2' \
            press P expect 'Display on.' expect Ctrl-Q \
            press Q expect Quit. -- $command
        expect:
          stderr: { matches: ^state 0 1 0$ }
          stdout:
            verify: ./oracles/screen.js
      - open: { path: /sys/class/kxo/kxo/kxo_state, as: state }
      - { name: Ctrl-Q has set end, read: { fd: state, count: 64 }, expect: { data: 1 1 1 } }

  - name: the coroutines play the kernel's games, move for move
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 7, iterations: 150, depth: 4, games: 4 } }
      - run: |
          set -e
          echo '[classic in user space]'; xo-user --local --tick-us 0 --seed 7 --iterations 150 --depth 4 --games 4
          echo '[compact in the kernel]'; cat /dev/kxo-moves
        expect:
          stderr: { matches: '^Game 4: [OX] wins\.\nThe match is over\.$' }
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: 4, depth: 4 } }

  - name: the coroutines keep to one thread on one CPU, and obey Ctrl-P and Ctrl-Q
    steps:
      - name: a game ends while the display is off
        run: |
          pty-drive expect Ctrl-Q sh 'cat /proc/$PID/status >&2' \
            press P expect 'Display off.' expect Game \
            press P expect 'Display on.' expect Ctrl-Q \
            press Q expect Quit -- xo-user --local --tick-us 5000 --seed 1 --iterations 100 --depth 2
        expect:
          stderr: { matches: '^Threads:\s+1$[^]*^Cpus_allowed_list:\s+\d+$' }
          stdout:
            verify: ./oracles/screen.js

  # O's turn comes before the keyboard's, so a search that never yields would draw a frame first.
  - name: the scheduler serves the keyboard in the middle of a search
    steps:
      - run: printf '\021' > keys; xo-user --local --tick-us 0 --iterations 100000 < keys
        expect: { stdout: "", stderr: Quit while O was thinking. }

  - name: Ctrl-C restores the terminal
    steps:
      - run: pty-drive expect Ctrl-Q press C -- xo-user --local --iterations 1
        expect: { exit: 130 }

  - name: says what is wrong with a call
    steps:
      - run: xo-user
        expect: { exit: 1, stderr: { contains: is kxo loaded } }
      - run: xo-user --local --depth 17
        expect: { exit: 2, stderr: { contains: --depth takes a number from 1 to 16 } }
