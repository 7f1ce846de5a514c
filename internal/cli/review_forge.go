package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"

	"understudy/executor/embedded"
	"understudy/internal/app"
	"understudy/internal/forge"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/publish"
	"understudy/internal/text"
)

const botUsage = "the `LOGIN` that a GitHub app's token comments as; by default github-actions[bot]"

func (u *ui) postCommand() *cobra.Command {
	var name string
	var to app.Forge
	var req publish.Request
	cmd := &cobra.Command{
		Use:   "post REPORT --pr N",
		Short: "Post a review's JSON report on a pull request: a summary, comments on lines, and a status",
		Long: "Post a review's JSON report on a pull request. The summary takes the place of the last one, and no comment is repeated. " +
			"This is the only step that needs GITHUB_TOKEN or GITEA_TOKEN, and it runs nothing of the repository's.",
		Example: `  understudy review post /tmp/review.json --repo owner/name --pr 12
  understudy review post /tmp/review.json --forge gitea --url https://git.example.com --repo owner/name --pr 12`,
	}
	u.exitsWith(cmd, reviewCouldNotRun)
	u.stateless(cmd, 1, 1, func(ctx context.Context, args []string) (err error) {
		if req.Repo, err = forge.ParseRepo(cmp.Or(name, os.Getenv("GITHUB_REPOSITORY"))); err != nil || req.Number < 1 {
			return usageError(cmd, "it needs --pr, and --repo OWNER/NAME or GITHUB_REPOSITORY")
		}
		if req.Report, err = u.readReport(args[0]); err != nil {
			return err
		}
		posted, err := u.app.PostReview(ctx, to, req)
		if err != nil {
			return err
		}
		return u.show(posted, func() { u.showPosted(posted) })
	})
	flags := cmd.Flags()
	flags.StringVar(&to.Kind, "forge", forge.GitHub, "the `KIND` of forge: github, or gitea, which also serves Forgejo")
	flags.StringVar(&to.URL, "url", "", "the forge's `ADDRESS`, as in a browser; by default GitHub's")
	flags.StringVar(&name, "repo", "", "the repository, as `OWNER/NAME`; by default GITHUB_REPOSITORY")
	flags.IntVar(&req.Number, "pr", 0, "the pull request's `NUMBER`")
	flags.StringVar(&req.Commit, "commit", "", "the whole `ID` of the pull request's head, if the review was of a merge with it")
	flags.StringVar(&req.Into, "into", "", "post only if the pull request is still for this `BRANCH`")
	flags.StringVar(&to.Bot, "bot", "", botUsage)
	return cmd
}

func (u *ui) showPosted(posted publish.Posted) {
	u.warn(posted.Warnings...)
	u.out.printf("%s %s\n", map[bool]string{false: "Posted", true: "Updated"}[posted.Updated], posted.URL)
	if posted.Status != "" {
		u.err.printf("The status is %s, with %s on lines.\n", posted.Status, text.Count(posted.Inline, "new comment"))
	}
}

func (u *ui) readReport(file string) (*reviewbot.Report, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := u.readInput(f)
	if err != nil {
		return nil, err
	}
	var report reviewbot.Report
	if json.Unmarshal(data, &report) != nil || report.Status == "" || report.Head == "" {
		return nil, fmt.Errorf("%s is not a review's report; `understudy review --output json=FILE` writes one", file)
	}
	return &report, nil
}

func (u *ui) serveReviewsCommand() *cobra.Command {
	var bot string
	cmd := &cobra.Command{
		Use:   "serve [ADDR]",
		Short: "Review pull requests as a forge's webhooks announce them",
		Long: "Take webhooks from GitHub or Gitea at /webhook, on ADDR or else on HOST and PORT (127.0.0.1:3000), and review the pull requests of review.repos. " +
			"It needs UNDERSTUDY_WEBHOOK_SECRET, and GITHUB_TOKEN or GITEA_TOKEN. It logs JSON to standard error.",
		Example: "  understudy review serve --config /etc/understudy/review.yaml 0.0.0.0:3000",
	}
	u.exitsWith(cmd, reviewCouldNotRun)
	bare(cmd, 0, 1, func(ctx context.Context, args []string) error {
		embedded.Seal()
		slog.SetDefault(slog.New(slog.NewJSONHandler(u.err.to, nil)))
		if err := u.open(ctx, app.ServeReviews); err != nil {
			return err
		}
		address, err := u.app.Config().HTTP.Address(optional(args, 0))
		if err != nil {
			return err
		}
		l, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w; give another address", err)
		}
		defer l.Close()
		return u.app.ServeReviews(ctx, l, bot, slog.Default())
	})
	cmd.Flags().StringVar(&bot, "bot", "", botUsage)
	return cmd
}
