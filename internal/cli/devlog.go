package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"understudy/internal/forge"
	"understudy/internal/reading/devlog"
	"understudy/internal/text"
)

func (a *app) devlogCommand() *cobra.Command {
	var names []string
	var w devlog.Writer
	cmd := &cobra.Command{
		Use:   "devlog --repo OWNER/NAME",
		Short: "Draft a developer log from a repository's merged pull requests",
		Long: "Draft a developer log from each repository's merged pull requests, as OWNER-NAME-WEEK.md. It reads GitHub with GITHUB_TOKEN " +
			"or gh's login, and publishes nothing. It exits 1 if a repository failed, and 2 on wrong usage.",
		Example: "  understudy devlog --repo spf13/cobra --days 14",
	}
	a.command(cmd, 0, 0, func(ctx context.Context, _ []string) (err error) {
		repos := make([]forge.Repo, len(names))
		for i, name := range names {
			if repos[i], err = forge.ParseRepo(name); err != nil {
				return usageError(cmd, "--repo: "+err.Error())
			}
		}
		if len(repos) == 0 || w.Days < 1 || w.Days > 90 {
			return usageError(cmd, "it needs a --repo, and --days from 1 to 90")
		}
		if err := a.checkOutFolder(w.Dir); err != nil {
			return err
		}
		if w.GitHub, err = forge.Connect(ctx, a.scope); err != nil {
			return err
		}
		w.Reader, w.Now, w.Call.Progress = a.reader, time.Now(), a.err.showStatus
		var result struct {
			Drafts []devlog.Entry `json:"drafts"`
		}
		var failed error
		for _, repo := range repos {
			entry, err := w.Write(ctx, repo)
			if a.err.clearStatus(); err != nil {
				entry.Error, failed = err.Error(), exitCode(1)
			}
			result.Drafts = append(result.Drafts, entry)
			a.showEntry(entry, w.Days)
		}
		return errors.Join(a.show(result, func() {}), failed)
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&names, "repo", nil, "a repository, as `OWNER/NAME`; may be repeated")
	flags.IntVar(&w.Days, "days", 7, "take what was merged in the last `N` days, up to 90")
	flags.StringVar(&w.Dir, "out", "devlog-drafts", "the `FOLDER` for the drafts")
	flags.StringVar(&w.Call.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&w.Call.Provider, "provider", "", "the configured `PROVIDER` to use")
	return cmd
}

func (a *app) showEntry(e devlog.Entry, days int) {
	switch {
	case a.json:
		return
	case e.Error != "":
		a.err.printf("%s %s\n", styled{red, e.Repo + ":"}, e.Error)
	case e.Path == "":
		a.out.printf("%s: no pull request was merged in the last %s\n", e.Repo, text.Count(days, "day"))
	default:
		a.out.printf("%s: %s\n", e.Repo, fmt.Sprintf("%s, from %s", e.Path, text.Count(e.Pulls, "pull request")))
	}
	a.warn(e.Warnings)
}
