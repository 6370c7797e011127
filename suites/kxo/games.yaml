# Whole matches, replayed by the referee on the host. A seed fixes every move, and each FIFO has room for
# the whole match, so nothing here depends on how fast anything runs.
name: kxo-games
modules:
  - { path: ../../kmod/kxo, load: false }
tests:
  # Weak players reach the corners of the rules. Fewer than one of their games in 10,000 fills the board.
  - name: both protocols show $what
    for:
      - { what: a win on each of the 24 lines, cover: lines, seed: 1742, iterations: 20, depth: 1, games: 99 }
      - { what: a draw, cover: draw, seed: 16425, iterations: 1, depth: 2, games: 2 }
      - { what: a win in the last free cell, cover: last-cell, seed: 438191, iterations: 1, depth: 1, games: 2 }
    steps:
      - load:
          module: kxo
          params: { tick_us: 100, fifo_size: 131072, seed: $seed, iterations: $iterations, depth: $depth, games: $games }
      - name: play the match to a reader of each protocol
        run: |
          set -e; cd /sys/class/kxo/kxo
          echo 1 0 0 > kxo_state
          exec 3< /dev/kxo 4< /dev/kxo-moves 5< /dev/kxo
          echo 1 1 0 > kxo_state
          echo '[compact]'; cat <&4
          echo '[classic]'; cat <&3
          echo '[classic second reader]'; cat <&5
          echo '[stats]'; cd stats; grep . *
        expect:
          stdout:
            verify: { module: ./oracles/referee.js, with: { games: $games, depth: $depth, cover: $cover } }

  - name: negamax at depth $depth moves as well as a search with no pruning and no table
    for: [{ depth: 2, games: 12 }, { depth: 4, games: 12 }, { depth: 5, games: 4 }]
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 5, iterations: 30, depth: $depth, games: $games } }
      - open: { path: /dev/kxo-moves, as: dev }
      - { name: wait for the end of the match, poll: { fd: dev, events: [hup] } }
      - read: { fd: dev, count: 4096 }
        expect:
          data:
            verify: { module: ./oracles/referee.js, with: { protocol: compact, games: $games, depth: $depth } }

  - name: tree search takes and blocks each win in one, and wins every game that it opens
    steps:
      - load: { module: kxo, params: { tick_us: 100, seed: 5, iterations: 1000, depth: 2, games: 7 } }
      - open: { path: /dev/kxo-moves, as: dev }
      - { name: wait for the end of the match, poll: { fd: dev, events: [hup] } }
      - read: { fd: dev, count: 4096 }
        expect:
          data:
            verify: { module: ./oracles/referee.js, with: { protocol: compact, games: 7, depth: 2, o-plays: well } }

  # Two matches of 20 games agree by chance only if their 32-bit seeds do.
  - name: without a seed, each match is new
    steps:
      - load: { module: kxo, params: { tick_us: 100, iterations: 1, depth: 1, games: 20 } }
      - run: cat /dev/kxo-moves > first && cat /dev/kxo-moves > second && cat first && ! cmp -s first second
        expect:
          stdout:
            verify: { module: ./oracles/referee.js, with: { protocol: compact, games: 20 } }
