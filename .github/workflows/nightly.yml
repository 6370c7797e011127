# Runs the suites on today's linux-next, and reports what changed since the last complete run.
name: Nightly linux-next

on:
  schedule:
    - cron: 43 20 * * *
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  next:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - id: tonight
        uses: ./
        with:
          profile: debug
          kernel: next
          name: tonight

      - id: last
        if: ${{ !cancelled() }}
        uses: actions/cache/restore@v5
        with:
          path: last-night
          key: nightly-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-results-

      - name: Say what changed
        if: ${{ !cancelled() && steps.tonight.outputs.results != '' && steps.last.outputs.cache-matched-key != '' }}
        uses: ./
        with:
          command: report
          args: --base last-night "${{ steps.tonight.outputs.results }}"
          name: changes

      - name: Keep a finished run for tomorrow
        id: keep
        if: ${{ !cancelled() && steps.tonight.outputs.results != '' }}
        env:
          RESULTS: ${{ steps.tonight.outputs.results }}
        run: |
          jq --exit-status .complete "$RESULTS/results.json"
          rm -rf last-night
          cp -r "$RESULTS" last-night

      - if: ${{ !cancelled() && steps.keep.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: last-night
          key: ${{ steps.last.outputs.cache-primary-key }}
