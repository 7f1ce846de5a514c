# For .gitlab-ci.yml. The runner has the shell executor, understudy on PATH, and its config outside the checkout.
review:
  tags: [understudy]
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # A clone's address may hold the job's token, which a check must not find.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    # A merged results pipeline names the commit that it merged into.
    - understudy review --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --check "go test ./..." --output gitlab=gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
