# KUnit tests from the kernel's tree. Built in, they run at boot.
name: kunit
profile: debug
kconfig:
  - CONFIG_KUNIT=y
  - CONFIG_RUNTIME_TESTING_MENU=y
  - CONFIG_KUNIT_EXAMPLE_TEST=y
  - CONFIG_LIST_KUNIT_TEST=y
  - CONFIG_HASHTABLE_KUNIT_TEST=y
tests:
  - name: lists, hash tables and KUnit's own example
    steps:
      - ktap: { from: log }
        # The example skips some cases on purpose.
        expect: { passed: { min: 60 }, skipped: { min: 2 } }

  - name: the hash table's suite runs again on demand
    requires: { kernel: ">=6.8", kconfig: [CONFIG_KUNIT_DEBUGFS=y] }
    steps:
      - ktap: cd /sys/kernel/debug/kunit/hashtable && echo > run && cat results
        expect: { passed: { min: 9 }, skipped: 0 }
