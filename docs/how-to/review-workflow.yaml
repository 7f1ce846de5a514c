# For .github/workflows. The runner has understudy on PATH, and its config outside the checkout.
name: review
on: pull_request
permissions: {}
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: [self-hosted, linux]
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 2, persist-credentials: false}
      # That checked out GitHub's merge of the pull request into its base, so the first parent is the base.
      - name: Review
        run: understudy review --base HEAD^1 --check "go test ./..." --fix --output "json=$RUNNER_TEMP/review.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: review
          path: ${{ runner.temp }}/review.json
  post:
    needs: review
    # The token of a fork's pull request cannot write.
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: [self-hosted, linux]
    permissions: {pull-requests: write, statuses: write}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: review
          path: ${{ runner.temp }}
      - name: Post
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          BASE: ${{ github.event.pull_request.base.ref }}
        run: understudy review post "$RUNNER_TEMP/review.json" --pr "$PR" --commit "$COMMIT" --into "$BASE"
