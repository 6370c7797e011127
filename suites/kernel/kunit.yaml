# KUnit tests from the kernel's tree. They are modules of the debug kernel, and run when they are loaded.
name: kunit
profile: debug
requires:
  kconfig: [CONFIG_KUNIT_EXAMPLE_TEST=m, CONFIG_LIST_KUNIT_TEST=m, CONFIG_HASHTABLE_KUNIT_TEST=m]
modprobe: [kunit-example-test, list-test, hashtable_test]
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
