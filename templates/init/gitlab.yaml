# For .gitlab-ci.yml: reports what a merge request does to disruption budgets.
# For a comment too, set the masked variable GITLAB_TOKEN to an access token with the `api` scope.
pdbops:
  image:
    name: {{ image | yaml }}
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    BASE: $CI_MERGE_REQUEST_DIFF_BASE_SHA
  script:
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    - pdbops plan --since "$BASE" ${GITLAB_TOKEN:+--comment}
    - pdbops check --since "$BASE" --format gitlab > pdbops-quality.json
  artifacts:
    when: always
    reports:
      codequality: pdbops-quality.json
