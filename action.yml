name: mendloop
description: Fail a change that breaks tests or hides a failure, mark the guilty lines, and offer proven patches.
branding:
  icon: check-circle
  color: green

inputs:
  base:
    description: >-
      The ref to judge against. By default the branch that a pull request goes into, or else the default branch.
      On the default branch, it is the commit before the push.
    default: ""
  allow-test-changes:
    description: With "true", tests that were edited, skipped or removed do not fail the job.
    default: "false"
  repair:
    description: With "true", the agent in mendloop.toml repairs what the change broke. The job stays red.
    default: "false"
  working-directory:
    description: The project's folder in the repository.
    default: .
  artifact-name:
    description: The artifact that gets the proven patches. Each job of a matrix needs its own.
    default: mendloop-patches

outputs:
  ok:
    description: '"true" or "false", and empty if the change could not be judged.'
    value: ${{ steps.gate.outputs.ok }}
  patches:
    description: The folder of proven patches, if there are any.
    value: ${{ steps.repair.outputs.patches }}

runs:
  using: composite
  steps:
    # mendloop gets a Python of its own. PATH stays as the job set it up for the project's tests.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      name: Install mendloop
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/mendloop"
        "$RUNNER_TEMP/mendloop/bin/python" -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"

    - id: gate
      name: Judge the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALLOW_TEST_CHANGES: ${{ inputs.allow-test-changes }}
        EVENT_MERGE_QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        EVENT_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        EVENT_BEFORE: ${{ github.event.before }}
      run: |
        if [ -n "$INPUT_BASE$EVENT_MERGE_QUEUE_BASE" ]; then
          base=${INPUT_BASE:-$EVENT_MERGE_QUEUE_BASE}
        elif [ -n "$GITHUB_BASE_REF" ]; then
          base=origin/$GITHUB_BASE_REF
        elif [ "$GITHUB_REF_NAME" != "$EVENT_DEFAULT_BRANCH" ]; then
          base=origin/$EVENT_DEFAULT_BRANCH
        else
          base=${EVENT_BEFORE:-HEAD^}
        fi
        options=(--base="$base" --summary="$GITHUB_STEP_SUMMARY" --annotations)
        if [ "$INPUT_ALLOW_TEST_CHANGES" = true ]; then options+=(--allow-test-changes); fi
        status=0
        "$RUNNER_TEMP/mendloop/bin/mendloop" gate "${options[@]}" || status=$?
        case $status in
          0) echo ok=true >>"$GITHUB_OUTPUT" ;;
          1) printf 'ok=false\nbase=%s\n' "$base" >>"$GITHUB_OUTPUT" ;;
        esac
        exit "$status"

    - id: repair
      name: Repair what it broke
      if: ${{ !cancelled() && inputs.repair == 'true' && steps.gate.outputs.ok == 'false' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_BASE: ${{ steps.gate.outputs.base }}
      run: |
        patches=$(mktemp -d "$RUNNER_TEMP/mendloop-patches.XXXXXX")
        # 1 says that the tree is still red, which it is meant to be.
        "$RUNNER_TEMP/mendloop/bin/mendloop" run --mode repair-bridge --land ask --base="$GATE_BASE" \
          --patches="$patches" --summary="$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
        if [ -n "$(ls "$patches")" ]; then echo "patches=$patches" >>"$GITHUB_OUTPUT"; fi

    - name: Keep the proven patches
      if: ${{ !cancelled() && steps.repair.outputs.patches }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.repair.outputs.patches }}
