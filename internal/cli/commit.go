package cli

import (
	"context"

	"github.com/spf13/cobra"

	"understudy/internal/change"
	"understudy/internal/text"
)

func init() { register(deciding, (*ui).commitCommand, (*ui).undoCommand) }

func (u *ui) commitCommand() *cobra.Command {
	var req change.CommitRequest
	cmd := u.command(&cobra.Command{
		Use:     "commit ID",
		Short:   "Write a staged change, or one file of it, to the project",
		Long:    "Write a staged change, or one file of it, to the project, all or nothing. This is not a git commit.",
		Example: "  understudy commit 3f2a",

		ValidArgsFunction: u.completeID,
	}, 1, 1, func(ctx context.Context, args []string) error {
		req.ID = args[0]
		result, err := u.call.Commit(ctx, req)
		if err != nil {
			return err
		}
		return u.show(result, func() {
			u.warn(result.Remarks...)
			u.out.printf("Wrote %s. To take it back: understudy undo %s\n", text.Count(result.Files, "file"), shortID(result.CommitID))
		})
	})
	cmd.Flags().StringVarP(&req.Summary, "message", "m", "", "a `LINE` for the log (default: the task or command)")
	cmd.Flags().BoolVar(&req.Force, "force", false, "overwrite files that changed meanwhile; undo brings them back")
	cmd.Flags().BoolVar(&req.AllowProtected, "allow-protected", false, "also write files that need review, such as CI and agent instructions")
	cmd.Flags().BoolVar(&req.AllowFailed, "allow-failed", false, "write a change that is unfinished, or that a check failed on")
	return cmd
}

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
