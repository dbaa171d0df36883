name: facehil
description: Run your Robot suites on a simulated Cortex-M, and fail when accuracy, cycles or size get worse.
branding:
  icon: cpu
  color: blue

inputs:
  suites:
    description: The folder or file of Robot suites.
    default: robot/
  working-directory:
    description: The project's folder, which holds reports/baseline.
    default: .
  target:
    description: renode, qemu, or serial:PORT on a runner of your own.
    default: renode
  require-baseline:
    description: Fail when no accepted baseline fits the run. Set it to false only to make the first one.
    default: "true"
  robot-arguments:
    description: More arguments for robot, one a line.
    default: ""
  artifact-name:
    description: The name of the uploaded report. Each job of a run needs its own.
    default: facehil-report
  python-version:
    description: The Python that facehil runs on. Later steps keep the one that they had.
    default: "3.12"

outputs:
  report:
    description: The folder with index.html, summary.json, xunit.xml and Robot's log.
    value: ${{ steps.suites.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # hashFiles sees only the caller's workspace, and the pinned versions are in the action's own files.
    - id: pins
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "digest=$(cat pyproject.toml host/facehil/targets/renode/install.py host/facehil/frontends/downloads/*.py \
          host/facehil/timing/*.py host/facehil/timing/kernel/*.py sim/renode/*/*.cs | sha256sum | cut -c1-16)" >> "$GITHUB_OUTPUT"

    # Built images stay out: they hold face templates, and a pull request from a fork can read the cache.
    - uses: actions/cache@v5
      with:
        path: |
          ~/.cache/pip
          ~/.cache/facehil/renode-*
          ~/.cache/facehil/csharp-*
          ~/.cache/facehil/timing-*
          ~/.cache/facehil/orl-*
          ~/.cache/facehil/blazeface-*
        key: facehil-${{ runner.os }}-${{ runner.arch }}-${{ inputs.python-version }}-${{ steps.pins.outputs.digest }}

    - name: Install facehil
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        TARGET: ${{ inputs.target }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/facehil"
        "$RUNNER_TEMP/facehil/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        if [ "$TARGET" = qemu ] && ! command -v qemu-system-arm; then
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends qemu-system-arm
        fi

    - name: Run the suites
      id: suites
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SUITES: ${{ inputs.suites }}
        TARGET: ${{ inputs.target }}
        REQUIRE_BASELINE: ${{ inputs.require-baseline }}
        ARGUMENTS: ${{ inputs.robot-arguments }}
      run: |
        echo "report=$PWD/reports/latest" >> "$GITHUB_OUTPUT"
        printf '%s\n' "$ARGUMENTS" > "$RUNNER_TEMP/facehil/arguments"
        "$RUNNER_TEMP/facehil/bin/robot" --outputdir reports/latest --xunit xunit.xml \
          -v "TARGET:$TARGET" -v "REQUIRE_BASELINE:$REQUIRE_BASELINE" \
          --argumentfile "$RUNNER_TEMP/facehil/arguments" "$SUITES"

    - name: Write the comparison to the job summary
      if: ${{ !cancelled() && steps.suites.outputs.report }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The suites have decided the job. If they measured nothing, the summary says that.
      run: |
        "$RUNNER_TEMP/facehil/bin/facehil" compare reports/baseline reports/latest --markdown \
          >> "$GITHUB_STEP_SUMMARY" 2>&1 || true

    - if: ${{ !cancelled() && steps.suites.outputs.report }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.suites.outputs.report }}
