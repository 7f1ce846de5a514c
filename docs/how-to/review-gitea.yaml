# For .gitea/workflows or .forgejo/workflows. The runner runs jobs on its host, has understudy on PATH, and its config outside the checkout.
name: review
on: pull_request
jobs:
  review:
    runs-on: self-hosted
    steps:
      # This checks out the pull request's own head, and every branch.
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - name: Review
        env:
          BASE: ${{ github.event.pull_request.base.ref }}
        run: understudy review --base "refs/remotes/origin/$BASE" --check "go test ./..." --fix --output "json=$RUNNER_TEMP/review.json"
      # A fork's pull request is given no secret.
      - name: Post
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GITEA_TOKEN: ${{ secrets.REVIEW_TOKEN }}
          PR: ${{ github.event.pull_request.number }}
          BASE: ${{ github.event.pull_request.base.ref }}
        run: understudy review post "$RUNNER_TEMP/review.json" --forge gitea --url "$GITHUB_SERVER_URL" --pr "$PR" --into "$BASE"
