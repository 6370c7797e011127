# Runs the timing suites on real hardware. The variable KERNRIG_RUNNER names one of `runners:` in kernrig.yaml.
name: Timing

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  timing:
    # A fork's code must never be loaded into our machine's kernel.
    if: >-
      vars.KERNRIG_RUNNER != '' &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: [self-hosted, bare-metal]
    timeout-minutes: 240
    concurrency:
      group: bare-metal
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: --target ${{ vars.KERNRIG_RUNNER }} suites/timing
