# .github/workflows/pdbops.yml: reports what a pull request does to disruption budgets.
name: pdbops
on: pull_request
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
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Comment with the plan
        # A fork's token cannot comment.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pdbops plan --since "$BASE" --format markdown --comment >> "$GITHUB_STEP_SUMMARY"
      - name: Fail on new errors
        if: ${{ !cancelled() }}
        run: pdbops check --since "$BASE" --format github
{% endraw %}
