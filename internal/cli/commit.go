package cli

import (
	"context"

	"github.com/spf13/cobra"

	"understudy/internal/change"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

func init() { register(deciding, (*ui).commitCommand, (*ui).undoCommand) }

func (u *ui) commitCommand() *cobra.Command {
	var req change.CommitRequest
	var ask bool
	cmd := &cobra.Command{
		Use:   "commit ID [PATH…]",
		Short: "Write a staged change, or a part of it, to the project",
		Long: "Write a staged change to the project, all or nothing. This is not a git commit. " +
			"With paths, as for diff, or with -p, write only that part, and leave the rest staged. " +
			"The change's checks first run again on a part or a merge, which is written only if they pass.",
		Example: `  understudy commit 3f2a
  understudy commit last --merge
  understudy commit 3f2a src/a.go docs
  understudy commit -p 3f2a`,
		ValidArgsFunction: u.completeID,
	}
	u.command(cmd, 0, anyNumber, func(ctx context.Context, args []string) (err error) {
		if len(args) == 0 {
			if !ask {
				return usageError(cmd, "an argument is missing")
			}
			args = []string{change.Last}
		}
		req.ID = args[0]
		if req.Part.Paths, err = absolute(args[1:]); err != nil {
			return err
		}
		if u.showProgress(); ask {
			return u.commitChosen(ctx, req)
		}
		return u.commit(ctx, req)
	})
	cmd.Flags().BoolVarP(&ask, "patch", "p", false, "ask about each hunk, with the keys of git add -p; with no ID, of the newest change")
	cmd.Flags().BoolVar(&req.Merge, "merge", false, "keep what changed meanwhile too, where the edits do not overlap")
	cmd.Flags().StringVarP(&req.Summary, "message", "m", "", "a `LINE` for the log (default: the task or command)")
	cmd.Flags().BoolVar(&req.Force, "force", false, "overwrite files that changed meanwhile; undo brings them back")
	cmd.Flags().BoolVar(&req.AllowProtected, "allow-protected", false, "also write files that need review, such as CI and agent instructions")
	cmd.Flags().BoolVar(&req.AllowFailed, "allow-failed", false, "write a change that is unfinished, or that a check failed on")
	return cmd
}

func (u *ui) commit(ctx context.Context, req change.CommitRequest) error {
	result, err := u.call.Commit(ctx, req)
	if err != nil {
		return err
	}
	return u.show(result, func() {
		for _, v := range result.Verdicts {
			u.err.verdict(v)
		}
		if result.Files == 0 {
			u.out.printf("%s\n", result.Note)
			return
		}
		u.warn(result.Remarks...)
		u.out.printf("Wrote %s. To take it back: understudy undo %s\n", text.Count(result.Files, "file"), shortID(result.CommitID))
	})
}

// commitChosen stages the person's choice if it cannot be written, so that they need not make it again.
func (u *ui) commitChosen(ctx context.Context, req change.CommitRequest) error {
	sel, err := u.call.Find(ctx, req.ID)
	if err != nil {
		return err
	}
	view, err := sel.ToCommit().Files().Narrow(u.call.Scope, req.Part.Paths)
	if err != nil {
		return err
	}
	pieces, err := u.choose(ctx, view.Ops)
	if err != nil {
		return err
	}
	if len(pieces) == 0 {
		return u.show(&change.Committed{Note: nothingChosen}, func() { u.out.printf("%s\n", nothingChosen) })
	}
	req.ID, req.Part = sel.SelectedID(), change.Choice{Pieces: pieces}
	err = u.commit(ctx, req)
	if fault.KindOf(err) != "" {
		if picked, _ := u.call.Pick(ctx, "pick", req.ID, req.Part); picked != nil { // the first error says enough
			u.err.printf("Your choice is staged as %s.\n", styled{bold, shortID(picked.ChangeID)})
		}
	}
	return err
}

const nothingChosen = "Nothing was chosen, so nothing was written."

func (u *ui) undoCommand() *cobra.Command {
	var force bool
	cmd := u.command(&cobra.Command{
		Use:   "undo [ID]",
		Short: "Undo a commit, or the latest; undoing an undo redoes it",
		Example: `  understudy undo
  understudy undo 3f2a`,
	}, 0, 1, func(ctx context.Context, args []string) error {
		result, err := u.call.Undo(ctx, optional(args, 0), force)
		if err != nil {
			return err
		}
		return u.show(result, func() {
			u.warn(result.Remarks...)
			u.out.printf("Restored %s (%s). To take that back: understudy undo %s\n",
				text.Count(result.Files, "file"), text.Shorten(result.Summary, 60), shortID(result.UndoCommitID))
		})
	})
	cmd.Flags().BoolVar(&force, "force", false, "overwrite files that changed since the commit")
	return cmd
}
