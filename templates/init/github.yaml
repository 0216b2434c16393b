# .github/workflows/pdbops.yml: reports what a pull request does to disruption budgets.
name: pdbops
on:
  pull_request:
  # A run on the default branch fills the cache of renders, which a pull request cannot do for others.
  push:
    branches: [main, master]
permissions:
  contents: read
  pull-requests: write
jobs:
  budgets:
    runs-on: ubuntu-latest
    container:
      image: {{ image | yaml }}
      options: --user root
{% raw %}
    env:
      # The checkout is a merge onto the base's tip, which may be newer than the pull request's `base.sha`.
      BASE: HEAD^1
      XDG_CACHE_HOME: /tmp/cache
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: /tmp/cache/pdbops/renders
          key: pdbops-renders-${{ github.sha }}
          restore-keys: pdbops-renders-
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Comment with the plan
        # A fork's token cannot comment.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pdbops plan --since "$BASE" --deny nothing-seen --format markdown --comment >> "$GITHUB_STEP_SUMMARY"
      - name: Fail on new errors
        if: ${{ !cancelled() }}
        run: pdbops check --since "$BASE" --deny nothing-seen --format github
{% endraw %}
