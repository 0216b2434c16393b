# For .gitlab-ci.yml: reports what a change does to disruption budgets.
# For a comment too, set the masked variable GITLAB_TOKEN to an access token with the `api` scope.
#
# It has no `rules`, so it joins the pipelines that you have: those of branches, or those that `workflow:rules` allows.
# If your other jobs have `rules` of their own, give it the same: GitLab starts no pipeline for a `.post` job alone.
# If it is your only job, change its stage to `test`.
pdbops:
  # Every pipeline has this stage, whatever `stages` lists. With no `needs`, the job starts at once.
  stage: .post
  needs: []
  image:
    name: {{ image | yaml }}
    entrypoint: [""]
  variables:
    GIT_DEPTH: "0"
    BASE: $CI_MERGE_REQUEST_DIFF_BASE_SHA
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache
  cache:
    key: pdbops-renders
    paths: [.cache/pdbops/renders]
    when: always
  script:
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    # A merged results pipeline checks out a merge onto the target's tip, which may be newer than the fork point.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$BASE}"
    - |
      if [ -z "$BASE" ]; then
        BASE="origin/$CI_DEFAULT_BRANCH"
        git fetch --quiet origin "+refs/heads/$CI_DEFAULT_BRANCH:refs/remotes/$BASE"
      fi
    - REQUEST="$CI_MERGE_REQUEST_IID$CI_OPEN_MERGE_REQUESTS"
    - pdbops plan --since "$BASE" --deny nothing-seen ${REQUEST:+${GITLAB_TOKEN:+--comment}}
    - pdbops check --since "$BASE" --deny nothing-seen --format gitlab > pdbops-quality.json
  artifacts:
    when: always
    reports:
      codequality: pdbops-quality.json
