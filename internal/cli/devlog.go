package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/forge"
	"understudy/internal/reading/devlog"
	"understudy/internal/text"
)

func init() { register(reviewing, (*ui).devlogCommand) }

func (u *ui) devlogCommand() *cobra.Command {
	var names []string
	var req app.Devlog
	cmd := &cobra.Command{
		Use:   "devlog --repo OWNER/NAME",
		Short: "Draft a developer log from a repository's merged pull requests",
		Long: "Draft a developer log from each repository's merged pull requests, as OWNER-NAME-WEEK.md. It reads GitHub with GITHUB_TOKEN " +
			"or gh's login, and publishes nothing. It exits 1 if a repository failed, and 2 on wrong usage.",
		Example: "  understudy devlog --repo spf13/cobra --days 14",
	}
	u.exitsWith(cmd, failureCodes{failed: 1, misused: 2})
	u.command(cmd, 0, 0, func(ctx context.Context, _ []string) error {
		for _, name := range names {
			repo, err := forge.ParseRepo(name)
			if err != nil {
				return usageError(cmd, "--repo: "+err.Error())
			}
			req.Repos = append(req.Repos, repo)
		}
		if len(req.Repos) == 0 || req.Days < 1 || req.Days > 90 {
			return usageError(cmd, "it needs a --repo, and --days from 1 to 90")
		}
		return u.draftDevlogs(ctx, req)
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&names, "repo", nil, "a repository, as `OWNER/NAME`; may be repeated")
	flags.IntVar(&req.Days, "days", 7, "take what was merged in the last `N` days, up to 90")
	flags.StringVar(&req.Dir, "out", "devlog-drafts", "the `FOLDER` for the drafts")
	flags.StringVar(&req.Model.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&req.Model.Provider, "provider", "", "the configured `PROVIDER` to use")
	return cmd
}

func (u *ui) draftDevlogs(ctx context.Context, req app.Devlog) error {
	u.showProgress()
	req.Tell = func(e devlog.Entry) {
		u.err.clearStatus()
		u.showEntry(e, req.Days)
	}
	entries, err := u.call.DraftDevlogs(ctx, req)
	if err != nil {
		return err
	}
	result := struct {
		Drafts []devlog.Entry `json:"drafts"`
	}{entries}
	if err := u.show(result, func() {}); err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e devlog.Entry) bool { return e.Error != "" }) {
		return exitCode(1)
	}
	return nil
}

func (u *ui) showEntry(e devlog.Entry, days int) {
	switch {
	case u.json:
		return
	case e.Error != "":
		u.err.printf("%s %s\n", styled{red, e.Repo + ":"}, e.Error)
	case e.Path == "":
		u.out.printf("%s: no pull request was merged in the last %s\n", e.Repo, text.Count(days, "day"))
	default:
		u.out.printf("%s: %s\n", e.Repo, fmt.Sprintf("%s, from %s", e.Path, text.Count(e.Pulls, "pull request")))
	}
	u.warn(e.Warnings...)
}
