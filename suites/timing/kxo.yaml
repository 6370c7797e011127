# Measures the time from the kernel's timestamp on a move until the read that delivers the move returns.
name: kxo timing
kind: timing
modules:
  # The players search as little as possible, because only the delivery of a move is timed.
  - { path: ../../kmod/kxo, params: { tick_us: 1000, iterations: 1, depth: 1, seed: 1 } }
programs: [../../guest/kxo/xo-latency.c]
timeout: 10m
tests:
  - name: classic frames against compact moves
    steps:
      - measure:
          run: xo-latency --samples 100 $(test $protocol = classic || echo --compact)
          sweep: { protocol: [classic, compact] }
          warmup: 1
          rounds: 8
        expect:
          metrics:
            - metric: latency
              against: { protocol: classic }
              verdict: [faster, same, inconclusive]

  # If the measurement is sound, a known delay moves it by as much.
  - name: udelay(8) and udelay(15) are recovered
    steps:
      - measure:
          run: echo $delay_us >/sys/module/kxo/parameters/delay_us && xo-latency --compact --samples 100
          sweep: { delay_us: [0, 8, 15] }
          warmup: 1
          rounds: 6
        expect:
          metrics:
            - { metric: latency, params: { delay_us: 8 }, against: { delay_us: 0 }, min: 7200, max: 8800 }
            - { metric: latency, params: { delay_us: 15 }, against: { delay_us: 0 }, min: 13500, max: 16500 }
