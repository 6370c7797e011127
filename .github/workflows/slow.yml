# The tests of `npm run test:slow`, with one job for each area of tools/slow-tests/areas.ts.
name: Slow tests

on:
  schedule:
    - cron: 29 2 * * 6
  workflow_dispatch:
    inputs:
      area:
        description: The area to run, such as runner; leave it empty to run all of them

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
      - uses: actions/setup-node@v6
        with:
          node-version: ^20.20
      - run: npm ci
      - id: plan
        env:
          AREA: ${{ inputs.area }}
        run: |
          matrix=$(node dist/tools/slow-tests/main.js --matrix -- ${AREA:+"$AREA"})
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  # The tests run on Debian, because they get their kernels from its apt.
  test:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-24.04
    container:
      image: node:20-bookworm
      options: --init ${{ matrix.privileged && '--privileged' || '' }}
    timeout-minutes: ${{ matrix.minutes }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install the area's packages
        env:
          PACKAGES: ${{ join(matrix.packages, ' ') }}
        run: |
          apt-get update
          echo "$PACKAGES" | xargs apt-get install --yes --no-install-recommends

      # Debian 12 has no package of actionlint.
      - if: matrix.name == 'action'
        uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - if: matrix.name == 'action'
        run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

      - env:
          AREA: ${{ matrix.name }}
        run: npm run test:slow -- "$AREA"
