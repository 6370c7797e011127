name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ^20.20
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck
      - run: node bin/kernrig.js lint
      - run: go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

  # The tests run on Debian, because they get their kernel from its apt.
  test:
    runs-on: ubuntu-24.04
    container:
      image: node:20-bookworm
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: npm test

  # The job above has no /dev/kvm. This one runs the action, and fails if it cannot use KVM.
  kvm:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: --accel kvm suites/faults suites/kxo suites/mutex
          kernel: v6.12.122
          profile: debug
