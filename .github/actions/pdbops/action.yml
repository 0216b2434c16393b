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
    - id: release
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ github.action_ref }}
      run: |
        echo "$RUNNER_TEMP/pdbops/bin" >> "$GITHUB_PATH"
        system=unknown-linux-musl
        [ "$(uname -s)" != Darwin ] || system=apple-darwin
        archive="pdbops-$VERSION-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz"
        url="$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$VERSION"
        mkdir -p "$RUNNER_TEMP/pdbops/bin"
        cd "$RUNNER_TEMP"
        # A branch or a commit has no release, and is built instead.
        if curl --fail --silent --location --retry 3 --remote-name-all "$url/SHA256SUMS" "$url/$archive"; then
          grep -F " $archive" SHA256SUMS | shasum --algorithm 256 --check
          tar -xzf "$archive" -C pdbops/bin pdbops
          echo "found=true" >> "$GITHUB_OUTPUT"
        fi
    - id: source
      if: steps.release.outputs.found != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        echo "hash=$(find Cargo.toml Cargo.lock src templates docs/reference/rules.md -type f | sort | xargs cat | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
        echo "image=${ImageOS:-$(uname -r)}" >> "$GITHUB_OUTPUT"
    - id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/pdbops
        key: pdbops-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.image }}-${{ steps.source.outputs.hash }}
    - if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95.0 --profile minimal
        cargo +1.95.0 install --locked --root "$RUNNER_TEMP/pdbops" --path "$GITHUB_ACTION_PATH/../../.."
    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/cache/pdbops/renders
        key: pdbops-renders-${{ inputs.path }}-${{ github.sha }}
        restore-keys: pdbops-renders-${{ inputs.path }}-
    - shell: bash
      env:
        XDG_CACHE_HOME: ${{ runner.temp }}/cache
        SOURCE: ${{ inputs.path }}
        BASE: ${{ inputs.since }}
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT: ${{ inputs.comment }}
        ARGS: ${{ inputs.args }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha }}
        IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -ra flags <<< "$ARGS"
        flags+=(--deny nothing-seen)
        # The usual checkout is a merge onto the base's tip, which may be newer than `base.sha`.
        if [ -n "$BASE" ] && [ "$BASE" = "$EVENT_BASE" ] && [ "$(git rev-parse HEAD)" = "$GITHUB_SHA" ] &&
          git rev-parse --quiet --verify 'HEAD^2' > /dev/null; then
          BASE='HEAD^1'
        fi
        [ -z "$BASE" ] || flags+=(--since "$BASE")
        comment=()
        # A push has no pull request, and a fork's token cannot comment.
        [ "$COMMENT" != true ] || [ "${GITHUB_EVENT_NAME:-}" = push ] || [ "$IS_FORK" = true ] || comment=(--comment)
        planned=0
        pdbops plan "${flags[@]}" "${comment[@]}" --format markdown -- "$SOURCE" >> "$GITHUB_STEP_SUMMARY" || planned=$?
        pdbops check "${flags[@]}" --fail-on "$FAIL_ON" --format github -- "$SOURCE"
        exit "$planned"
