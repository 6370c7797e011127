name: nice
programs: [../../guest/sched/share.c]
tests:
  - name: nice $rival and nice $nice share a CPU as $rival_weight to $weight
    for:
      - { rival: -5, rival_weight: 3121, nice: 0, weight: 1024 }
      - { rival: 0, rival_weight: 1024, nice: 5, weight: 335 }
      - { rival: 0, rival_weight: 1024, nice: 10, weight: 110 }
    steps:
      - run: share $rival $nice
        expect: { stdout: { verify: ./share.js } }
