package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/text"
)

func init() { register(deciding, (*ui).logCommand) }

func (u *ui) logCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:   "log [ID]",
		Short: "List runs and commits, or show a run's transcript or a commit's patch",
		Long:  "List the runs and commits in the roots, newest first. With the id of a run, change or commit, show its transcript and what was committed.",
		Example: `  understudy log
  understudy log 3f2a`,
	}, 0, 1, func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return u.showHistory(ctx, args[0])
		}
		h, err := u.call.History(ctx)
		if err != nil {
			return err
		}
		return u.show(h, func() { u.listHistory(h) })
	})
}

func (u *ui) listHistory(h app.History) {
	type entry struct {
		at                int64
		id, kind, summary string
		remark            string
	}
	var entries []entry
	for _, r := range h.Runs {
		e := entry{r.StartedAt, r.ID, "run   ", r.Task, r.Model}
		if r.Aborted != "" {
			e.remark += ", unfinished"
		}
		entries = append(entries, e)
	}
	for _, c := range h.Commits {
		e := entry{c.CommittedAt, c.ID, "commit", c.Summary, text.Count(c.Files, "file")}
		if c.UndoneBy != "" {
			e.remark += ", undone by " + shortID(c.UndoneBy)
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(x, y entry) int { return cmp.Compare(y.at, x.at) })
	for _, e := range entries {
		u.out.printf("%s %s %s %s %s\n", styled{bold, shortID(e.id)}, styled{dim, when(e.at)}, e.kind, text.Shorten(e.summary, 60), styled{dim, "(" + e.remark + ")"})
	}
	if len(entries) == 0 {
		u.err.printf("There are no runs or commits in these roots.\n")
	}
}

func (u *ui) showHistory(ctx context.Context, id string) error {
	h, err := u.call.HistoryOf(ctx, id)
	if err != nil {
		return err
	}
	if err := u.show(h, func() { u.listHistory(h) }); err != nil || u.json {
		return err
	}
	for _, r := range h.Runs {
		u.showTranscript(r)
	}
	if len(h.Commits) == 0 {
		return u.out.failure
	}
	patch, err := u.call.CommitPatch(ctx, h.Commits[0].ID)
	if err != nil {
		return err
	}
	u.out.printf("\n")
	u.out.patch(patch)
	return u.out.failure
}

func (u *ui) showTranscript(r agent.Run) {
	for _, msg := range r.Transcript {
		u.out.printf("\n%s\n", styled{bold, strings.TrimSpace(string(msg.Role) + " " + msg.Tool)})
		for _, part := range []string{msg.Thinking, msg.Content} {
			for line := range strings.Lines(part) {
				u.out.printf("  %s\n", block(strings.TrimSuffix(line, "\n")))
			}
		}
		for _, call := range msg.Calls {
			u.out.printf("  %s %s\n", styled{cyan, call.Name}, string(call.Arguments))
		}
	}
	if r.Aborted != "" {
		u.out.printf("\n%s %s\n", styled{yellow, "unfinished:"}, r.Aborted)
	}
}
