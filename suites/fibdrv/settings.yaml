# The settings: module parameters and sysfs give the defaults, and each file has its own copy.
name: fibdrv settings
modules: [../../kmod/fibdrv]
tests:
  - name: the defaults are the classic interface and the measured thresholds
    steps:
      - run: cd /sys/class/misc/fibonacci && grep . mode algorithm multiplier *_threshold
        expect:
          stdout: |
            mode:classic
            algorithm:clz
            multiplier:auto
            decimal_threshold:160
            karatsuba_threshold:28
            ssa_threshold:1536

  - name: sysfs takes every valid value and no other
    steps:
      - run: |
          cd /sys/class/misc/fibonacci
          takes() {
            file=$1; shift
            for value; do
              echo "$value" > $file && read now < $file && [ "$now" = "$value" ] || echo "$file does not take $value"
            done
          }
          refuses() {
            file=$1; shift
            read before < $file
            for value; do
              echo "$value" 2> /dev/null > $file && echo "$file takes '$value'"
              read now < $file
              [ "$now" = "$before" ] || echo "'$value' changed $file to $now"
            done
          }
          takes mode by-count cursor limbs decimal classic
          takes algorithm iterate double clz
          takes multiplier schoolbook karatsuba ssa auto
          refuses mode '' limb limbs2 LIMBS 'limbs decimal' 3
          refuses algorithm '' ssa 0
          refuses multiplier '' clz 1
          for threshold in karatsuba_threshold ssa_threshold decimal_threshold; do
            takes $threshold 2 1048576 100
            refuses $threshold '' 0 1 1048577 -5 4294967306 10x 0x10 '10 10' auto
          done
          echo done
        expect: { stdout: done }
      - open: { path: /sys/class/misc/fibonacci/ssa_threshold, as: threshold }
      - { write: { fd: threshold, data: "1" }, expect: { errno: EINVAL } }
      - { name: text after a NUL, write: { fd: threshold, hex: 31 30 00 78 }, expect: { errno: EINVAL } }

  - name: sysfs reaches the files opened afterwards
    steps:
      - open: { path: /dev/fibonacci, as: before }
      - open: { path: /sys/class/misc/fibonacci/mode, as: mode }
      - write: { fd: mode, data: decimal }
      - { read: { fd: before, count: 64, offset: 10 }, expect: { ret: 55 } }
      - close: { fd: before }
      - open: { path: /dev/fibonacci, as: after }
      - { read: { fd: after, count: 64, offset: 100 }, expect: { ret: 21, data: "354224848179261915075" } }

  # 0x8018fb01 is FIB_IOC_GET and 0x4018fb02 is FIB_IOC_SET; the hex is struct fib_settings.
  - name: an ioctl sets one file, and validates like sysfs
    steps:
      - open: { path: /dev/fibonacci, as: dev }
      - ioctl: { fd: dev, request: 0x4018fb02, hex: 04000000 01000000 03000000 02000000 00001000 07000000 }
      - name: no such mode
        ioctl: { fd: dev, request: 0x4018fb02, hex: 05000000 00000000 00000000 02000000 02000000 02000000 }
        expect: { errno: EINVAL }
      - name: no such algorithm
        ioctl: { fd: dev, request: 0x4018fb02, hex: 00000000 03000000 00000000 02000000 02000000 02000000 }
        expect: { errno: EINVAL }
      - name: no such multiplier
        ioctl: { fd: dev, request: 0x4018fb02, hex: 00000000 00000000 04000000 02000000 02000000 02000000 }
        expect: { errno: EINVAL }
      - name: a Karatsuba threshold of 1
        ioctl: { fd: dev, request: 0x4018fb02, hex: 00000000 00000000 00000000 01000000 02000000 02000000 }
        expect: { errno: EINVAL }
      - name: an SSA threshold past the longest operand
        ioctl: { fd: dev, request: 0x4018fb02, hex: 00000000 00000000 00000000 02000000 01001000 02000000 }
        expect: { errno: EINVAL }
      - name: a decimal threshold of 0
        ioctl: { fd: dev, request: 0x4018fb02, hex: 00000000 00000000 00000000 02000000 02000000 00000000 }
        expect: { errno: EINVAL }
      - ioctl: { fd: dev, request: 0x8018fb01, size: 24 }
        expect: { data: { hex: 04000000 01000000 03000000 02000000 00001000 07000000 } }
      - { read: { fd: dev, count: 64, offset: 10 }, expect: { ret: 2, data: "55" } }
      - close: { fd: dev }
      - open: { path: /dev/fibonacci, as: next }
      - { read: { fd: next, count: 64, offset: 10 }, expect: { ret: 55 } }

  - name: a bad parameter fails the load, and by-count takes only 1, 2 and 3
    steps:
      - unload: fibdrv
      - { load: { module: fibdrv, params: { mode: roman } }, expect: { errno: EINVAL } }
      - { load: { module: fibdrv, params: { karatsuba_threshold: 1 } }, expect: { errno: EINVAL } }
      - load: { module: fibdrv, params: { mode: by-count } }
      - open: { path: /dev/fibonacci, as: dev }
      - { read: { fd: dev, count: 0, offset: 10 }, expect: { errno: EINVAL } }
      - { read: { fd: dev, count: 3, offset: 10 }, expect: { ret: 55 } }
      - { read: { fd: dev, count: 4, offset: 10 }, expect: { errno: EINVAL } }
