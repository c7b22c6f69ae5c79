# A composite action for GitHub. docs/guides/ci.md describes it, and docs/ci.yml uses it.
name: samebits check
description: Repeats a recorded training run on the runner's CPU, and fails unless every bit is equal.

inputs:
  run:
    description: >-
      What follows `samebits run`: its options, the script and the script's arguments, as in
      `--seed 1 train.py --epochs 3`. Quotes group words, and nothing is expanded.
    required: true
  expect:
    description: The trace that `samebits run --trace` recorded.
    required: true
  steps:
    description: How many optimiser steps to check. The default is the whole run.
    default: ""
  working-directory:
    description: The folder in which the script runs, and from which `expect` is found.
    default: .
  artifact-name:
    description: The name of the artifact with the report and the trace. The default is a unique one.
    default: ""

outputs:
  status:
    description: 0 if the runs are equal, 1 if they differ, and 2 if they could not be compared.
    value: ${{ steps.conclude.outputs.status }}
  report:
    description: The path of the HTML report, or nothing if none was written.
    value: ${{ steps.conclude.outputs.report }}
  trace:
    description: The path of this run's trace, or nothing if none was written.
    value: ${{ steps.conclude.outputs.trace }}
  artifact-url:
    description: The address of the artifact that holds those two files.
    value: ${{ steps.upload.outputs.artifact-url }}

# Inputs reach the shell only through `env`, so that their text is never run as code.
runs:
  using: composite
  steps:
    - name: Install samebits and a CPU driver
      id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" install

    - name: Prepare the check
      id: prepare
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" prepare

    - name: Restore the compiled kernels
      id: restore
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.key-prefix }}
        restore-keys: ${{ steps.prepare.outputs.key-prefix }}

    - name: Check the run
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_RUN: ${{ inputs.run }}
        ACTION_EXPECT: ${{ inputs.expect }}
        ACTION_STEPS: ${{ inputs.steps }}
        ACTION_CACHE: ${{ steps.prepare.outputs.cache }}
        ACTION_RESULTS: ${{ steps.prepare.outputs.results }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action" check

    - name: Look for new kernels
      id: kernels
      if: always() && steps.prepare.outcome == 'success'
      shell: bash
      env:
        ACTION_CACHE: ${{ steps.prepare.outputs.cache }}
        ACTION_KEY_PREFIX: ${{ steps.prepare.outputs.key-prefix }}
        ACTION_RESTORED_KEY: ${{ steps.restore.outputs.cache-matched-key }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action" name_cache

    - name: Save the compiled kernels
      if: always() && steps.kernels.outputs.new-key != ''
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.kernels.outputs.new-key }}

    - name: Keep the report and the trace
      id: upload
      if: always() && steps.prepare.outcome == 'success'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name || steps.prepare.outputs.artifact-name }}
        path: ${{ steps.prepare.outputs.results }}
        if-no-files-found: ignore

    - name: Give the verdict
      id: conclude
      if: always()
      shell: bash
      env:
        ACTION_STATUS: ${{ steps.check.outputs.status }}
        ACTION_RESULTS: ${{ steps.prepare.outputs.results }}
        ACTION_ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action" conclude
