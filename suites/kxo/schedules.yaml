# A reader against the timer, the bottom half and the work items that make a move.
# The searches are as short as they can be, because their memory is the work items' own.
name: kxo-schedules
modules:
  - { path: ../../kmod/kxo, params: { iterations: 1, depth: 1, seed: 1, tick_us: 50000 } }
tests:
  - name: a reader gets a whole frame or none while a move is sent
    steps:
      - open: { path: /dev/kxo, flags: [rdonly, nonblock], as: dev }
      - interleave:
          reader:
            - read: { fd: dev, count: 66 }
              expect: { errno: any, ret: { matches: '^(-1|66)$' } }
          move: background
        at: accesses

  - name: the last close stops a move that is under way
    steps:
      - open: { path: /dev/kxo, as: dev }
      - interleave:
          closer: [close: { fd: dev }]
          move: background
        at: accesses
