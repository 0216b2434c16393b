name: pdbops
description: Reports what a pull request does to PodDisruptionBudgets, and fails on new errors.
inputs:
  path:
    description: The directory of manifests.
    default: .
  since:
    description: Report only what is new since this commit, which the checkout must have. Empty reports everything.
    default: ${{ github.event.pull_request.base.sha }}
  fail-on:
    description: error, warning, note or never.
    default: error
  comment:
    description: Whether to keep the plan as a comment. Needs the permission `pull-requests:write`.
    default: "false"
  args:
    description: More flags, parted by spaces, such as `--remote --kube-version 1.31`.
    default: ""
  token:
    description: The token for the comment.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        echo "hash=$(find Cargo.lock src templates docs/rules.md -type f | sort | xargs cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/pdbops/bin" >> "$GITHUB_PATH"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/pdbops
        key: pdbops-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95.0 --profile minimal
        cargo +1.95.0 install --locked --root "$RUNNER_TEMP/pdbops" --path "$GITHUB_ACTION_PATH/../../.."
    - shell: bash
      env:
        SOURCE: ${{ inputs.path }}
        BASE: ${{ inputs.since }}
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT: ${{ inputs.comment }}
        ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -ra flags <<< "$ARGS"
        [ -z "$BASE" ] || flags+=(--since "$BASE")
        comment=()
        [ "$COMMENT" != true ] || comment=(--comment)
        planned=0
        pdbops plan "${flags[@]}" "${comment[@]}" --format markdown -- "$SOURCE" >> "$GITHUB_STEP_SUMMARY" || planned=$?
        pdbops check "${flags[@]}" --fail-on "$FAIL_ON" --format github -- "$SOURCE"
        exit "$planned"
