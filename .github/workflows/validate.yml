name: Validate a series

on:
  workflow_dispatch:
    inputs:
      series:
        description: A message id, or the path of a patch, an mbox or a folder in this repository
        required: true
      kernel:
        description: The kernel to apply it to
        default: next
      toolchain:
        description: The compiler
        type: choice
        options: [gcc, clang]
      profile:
        description: The profile
        type: choice
        options: [debug, preempt, kcsan]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install b4, which fetches a message id's series
        run: pipx install b4
      - uses: ./
        with:
          command: validate
          args: --clock instructions -- ${{ inputs.series }}
          kernel: ${{ inputs.kernel }}
          toolchain: ${{ inputs.toolchain }}
          profile: ${{ inputs.profile }}
