package cli

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/text"
)

func init() { register(deciding, (*ui).stagedCommand, (*ui).discardCommand) }

func (u *ui) stagedCommand() *cobra.Command {
	var all bool
	cmd := u.command(&cobra.Command{
		Use:   "staged",
		Short: "List the staged changes, newest first",
		Long: "List the staged changes, newest first. One that a later change holds whole is a line under that, " +
			"and one that the project has already is a line at the end.",
		Example: "  understudy staged",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		listing, err := u.call.Listing(ctx)
		if err != nil {
			return err
		}
		return u.show(listing, func() { u.showStaged(listing.Changes, all) })
	})
	cmd.Flags().BoolVar(&all, "all", false, "show every change in full, with all of its files")
	return cmd
}

const listedFiles = 10

func (u *ui) showStaged(changes []app.ListedChange, all bool) {
	if len(changes) == 0 {
		u.warn(u.call.Scope.Refused()...)
		u.err.printf("Nothing is staged.\n")
	}
	folded := map[string][]app.ListedChange{} // by the change that holds them, or "" for the project
	for _, listed := range changes {
		if listed.InProject || listed.HeldBy != "" {
			folded[listed.HeldBy] = append(folded[listed.HeldBy], listed)
		}
	}
	for _, listed := range changes {
		if !all && (listed.InProject || listed.HeldBy != "") {
			continue
		}
		u.out.listed(listed, map[bool]int{false: listedFiles, true: math.MaxInt}[all])
		for _, held := range folded[listed.ChangeID] {
			u.out.printf("  %s\n", styled{dim, "holds " + inALine(held)})
		}
	}
	for _, listed := range folded[""] {
		if !all {
			u.out.printf("%s\n", styled{dim, "already in the project: " + inALine(listed)})
		}
	}
}

func (s *screen) listed(listed app.ListedChange, files int) {
	c := listed.Change
	s.printf("%s %s\n", styled{bold, shortID(c.ID)}, text.Shorten(c.Summary, 80))
	s.printf("  %s\n", styled{dim, ago(c.CreatedAt) + " by " + c.Source + ", " + listed.Of(listed.Files)})
	s.ops(c.Ops, files)
	if s.standing(c, listed.Standing); listed.Verdict == nil {
		s.printf("  %s\n", styled{dim, "unchecked"})
	}
	switch {
	case listed.InProject:
		s.printf("  already in the project\n")
	case listed.NeedsMerge:
		s.printf("  %s its files have changed since, so a commit needs --merge\n", styled{yellow, "behind:"})
	}
}

func inALine(listed app.ListedChange) string {
	about := ago(listed.Change.CreatedAt)
	if listed.Change.Unfinished != "" {
		about += ", unfinished"
	} else if listed.Change.Fault() != "" {
		about += ", failed its check"
	}
	return shortID(listed.ChangeID) + " " + text.Shorten(listed.Summary, 60) + " (" + about + ")"
}

func ago(then time.Time) string {
	return strings.ToLower(units.HumanDuration(time.Since(then))) + " ago"
}

func (u *ui) discardCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "discard ID | --all",
		Short: "Drop a staged change, or one file of it",
		Example: `  understudy discard 3f2a
  understudy discard --all`,
		ValidArgsFunction: u.completeID,
	}
	u.command(cmd, 0, 1, func(ctx context.Context, args []string) (err error) {
		var result *change.Discarded
		switch {
		case all && len(args) > 0:
			return usageError(cmd, "--all takes no id")
		case all:
			result, err = u.call.DiscardAll(ctx)
		case len(args) == 0:
			return usageError(cmd, "an argument is missing")
		default:
			result, err = u.call.Discard(ctx, args[0])
		}
		if err != nil {
			return err
		}
		return u.show(result, func() {
			if all {
				u.out.printf("Discarded %s.\n", text.Count(result.Changes, "change"))
			} else if u.out.printf("Discarded %s.\n", text.Count(result.Files, "file")); result.Remaining > 0 {
				u.out.printf("The change still has %s.\n", text.Count(result.Remaining, "file"))
			}
		})
	})
	cmd.Flags().BoolVar(&all, "all", false, "drop for good every change that is staged in these roots")
	return cmd
}
