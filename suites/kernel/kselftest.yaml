# Folders of tools/testing/selftests, built from the source of the kernel under test.
name: kselftest
tests:
  - name: size
    steps:
      - ktap: { kselftest: size }

  - name: signal
    requires: { kernel: ">=6.13" }
    steps:
      - ktap: { kselftest: signal }
        expect: { passed: { min: 7 } }
