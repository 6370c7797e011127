name: kernrig
description: Test Linux kernels and modules in QEMU, with a fresh kernel for every test

inputs:
  command:
    description: run, check, validate, matrix or report
    default: run
  args:
    description: The command's paths and further options, as words; quotes group them, and nothing is expanded
  kernel:
    description: As --kernel; the default is that of kernrig.yaml
  arch:
    description: As --arch
  toolchain:
    description: As --toolchain
  profile:
    description: As --profile; without it, the suite's, then that of kernrig.yaml, then debug
  cmdline:
    description: As --cmdline
  shard:
    description: As --shard, such as 1/4
  working-directory:
    description: Where the command runs
    default: .
  name:
    description: The name of the uploaded results; the default starts with "kernrig-" and follows the job and the inputs

outputs:
  results:
    description: The folder with results.json, junit.xml, report.html and the logs
    value: ${{ steps.plan.outputs.results }}
  matrix:
    description: From the command "matrix", the JSON for a job's strategy
    value: ${{ steps.plan.outputs.matrix }}

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: ^20.20
        package-manager-cache: false

    - name: Install kernrig
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ ! -e dist/harness/action/main.js ]; then
          npm ci --include=dev --ignore-scripts --no-audit --no-fund
          npm run --silent build
        fi

    # On Ubuntu this also adds the AppArmor profile that the build's sandbox needs.
    - name: Install QEMU and the build tools
      if: inputs.command != 'matrix' && inputs.command != 'report'
      shell: bash
      env:
        KERNRIG_ARCH: ${{ inputs.arch }}
      run: node "$GITHUB_ACTION_PATH/bin/kernrig.js" doctor --install ${KERNRIG_ARCH:+"--arch=$KERNRIG_ARCH"}

    # The udev rules of a self-hosted runner are left to its owner. A container has no udev, and gets KVM by its options.
    - name: Enable KVM
      if: >-
        inputs.command != 'matrix' && inputs.command != 'report' &&
        runner.environment == 'github-hosted' && job.container.id == ''
      shell: bash
      run: |
        echo 'KERNEL=="kvm", MODE="0666"' | sudo tee /etc/udev/rules.d/99-kernrig-kvm.rules >/dev/null
        sudo udevadm control --reload
        sudo udevadm trigger --settle --name-match=kvm || echo "This runner has no KVM, so tests run under emulation."

    - name: Plan
      id: plan
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        KERNRIG_INPUTS: ${{ toJSON(inputs) }}
        KERNRIG_JOB_INDEX: ${{ strategy.job-index }}
      run: node "$GITHUB_ACTION_PATH/dist/harness/action/main.js" plan

    - name: Restore the kernels
      id: restore
      if: steps.plan.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.plan.outputs.key }}
        restore-keys: ${{ steps.plan.outputs.key }}-
        path: ${{ steps.plan.outputs.kernels }}

    - name: Run
      if: steps.plan.outputs.results != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        KERNRIG_RESULTS: ${{ steps.plan.outputs.results }}
      # With exec, a cancelled job's signal reaches kernrig, which keeps the finished results.
      run: |
        mapfile -d '' args < "$KERNRIG_RESULTS.args"
        exec node "$GITHUB_ACTION_PATH/bin/kernrig.js" "${args[@]}"

    - name: Look for new kernels
      id: built
      if: always() && steps.plan.outputs.key != ''
      shell: bash
      env:
        KERNRIG_KEY: ${{ steps.plan.outputs.key }}
        KERNRIG_KERNELS: ${{ steps.plan.outputs.kernels }}
      run: node "$GITHUB_ACTION_PATH/dist/harness/action/main.js" built "$KERNRIG_KEY" "$KERNRIG_KERNELS"

    - name: Save the kernels
      if: always() && steps.built.outputs.key != '' && steps.built.outputs.key != steps.restore.outputs.cache-matched-key
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.built.outputs.key }}
        path: ${{ steps.plan.outputs.kernels }}

    - name: Upload the results
      if: always() && steps.plan.outputs.results != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.plan.outputs.results }}
        overwrite: true
