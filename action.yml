name: cusweep gate
description: Builds your CUDA sources on every stack of a matrix, before and after a pull request, and fails on what got worse

inputs:
  matrix:
    description: The matrix file, from the repository's root
    required: true
  wheel:
    description: A path or an address of cusweep's wheel, of the same release as this action. By default, a release's own is fetched, and any other commit is built with cargo
    default: ""

runs:
  using: composite
  steps:
    - name: Install cusweep
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: |
        home=$RUNNER_TEMP/cusweep
        if [ -z "$WHEEL" ] && [[ $REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
          machine=$(uname -m)
          WHEEL=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$REF/cusweep-${REF#v}-py3-none-manylinux2014_$machine.manylinux_2_17_$machine.whl
        fi
        if [ -n "$WHEEL" ]; then
          python3 -m pip install --quiet --upgrade --no-index --target "$home" "$WHEEL"
        else
          cargo install --locked --root "$home" --path "$GITHUB_ACTION_PATH/harness"
        fi
        echo "$home/bin" >>"$GITHUB_PATH"
    - uses: actions/cache@v5
      with:
        path: .cusweep-cache
        key: cusweep-gate-${{ runner.arch }}-${{ hashFiles(inputs.matrix) }}
        restore-keys: cusweep-gate-${{ runner.arch }}-
    - name: Build before and after the change
      shell: bash
      env:
        MATRIX: ${{ inputs.matrix }}
        CHANGE: ${{ github.event.pull_request.head.sha }}
      run: |
        # The base is the first parent of the merge that was checked out.
        git rev-parse --quiet --verify HEAD^1 >/dev/null || git fetch --quiet --depth=2 origin "$(git rev-parse HEAD)"
        if [ -z "$CHANGE" ] || [ "$(git rev-parse --quiet --verify HEAD^2)" != "$CHANGE" ]; then
          echo "::error::The checkout is not a pull request's merge. Run on pull_request, and give actions/checkout no ref"
          exit 2
        fi
        cusweep plan --format action -- "$MATRIX" >"$RUNNER_TEMP/cusweep-gate.sh"
        status=0
        bash -eo pipefail "$RUNNER_TEMP/cusweep-gate.sh" || status=$?
        # GitHub drops a summary of more than 1 MiB.
        if [ -f cusweep-ci/summary.md ]; then head -c 1000000 cusweep-ci/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - uses: actions/upload-artifact@v7
      if: always()
      with:
        name: cusweep-gate
        path: cusweep-ci
        overwrite: true
