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

  - name: filelock
    requires: { kernel: ">=6.12", kconfig: [CONFIG_FILE_LOCKING=y] }
    steps:
      - ktap: { kselftest: filelock }
