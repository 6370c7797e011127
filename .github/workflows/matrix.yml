# Runs every cell of `matrix:` in kernrig.yaml as a separate job.
name: Matrix

on:
  schedule:
    - cron: 17 3 * * 1
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: plan
        uses: ./
        with:
          command: matrix

  test:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: suites/fibdrv suites/kxo suites/mutex suites/mysyscall suites/sched
          kernel: ${{ matrix.kernel }}
          arch: ${{ matrix.arch }}
          toolchain: ${{ matrix.toolchain }}
          profile: ${{ matrix.profile }}
          cmdline: ${{ matrix.cmdline }}
          shard: ${{ matrix.shard }}

  report:
    needs: [plan, test]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: kernrig-test-*
          path: parts
      - uses: ./
        with:
          command: report
          args: --matrix parts
          name: report
