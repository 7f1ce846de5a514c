package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/change"
)

func init() { register(deciding, (*ui).rebaseCommand, (*ui).mergeCommand, (*ui).pickCommand) }

const checkedAgain = " The checks run again on the new change, and the exit code is 1 if one does not pass."

func (u *ui) rebaseCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:     "rebase ID",
		Short:   "Stage a change's edits on the project as it is now",
		Long:    "Stage a change's edits on the project as it is now. The change itself stays." + checkedAgain,
		Example: "  understudy rebase 3f2a",

		ValidArgsFunction: u.completeID,
	}, 1, 1, func(ctx context.Context, args []string) error {
		u.showProgress()
		return u.showReworked(u.call.Rebase(ctx, "rebase", args[0]))
	})
}

func (u *ui) mergeCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:     "merge ID ID…",
		Short:   "Stage one change that holds several",
		Long:    "Stage one change that holds several, on the project as it is now. They stay." + checkedAgain,
		Example: "  understudy merge 3f2a 91c0",

		ValidArgsFunction: func(cmd *cobra.Command, _ []string, start string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return u.completeID(cmd, nil, start)
		},
	}, 2, anyNumber, func(ctx context.Context, args []string) error {
		u.showProgress()
		return u.showReworked(u.call.Merge(ctx, "merge", args))
	})
}

func (u *ui) pickCommand() *cobra.Command {
	var part change.Choice
	cmd := u.command(&cobra.Command{
		Use:   "pick ID [PATH…]",
		Short: "Stage some files or hunks of a change as a new one",
		Long:  "Stage some files or hunks of a change as a new one, on the project as it is now. Each PATH is as for diff. The change itself stays." + checkedAgain,
		Example: `  understudy pick 3f2a src/a.go docs
  understudy pick 3f2a --hunk 2 --hunk 5`,
		ValidArgsFunction: u.completeID,
	}, 1, anyNumber, func(ctx context.Context, args []string) (err error) {
		if part.Paths, err = absolute(args[1:]); err != nil {
			return err
		}
		u.showProgress()
		return u.showReworked(u.call.Pick(ctx, "pick", args[0], part))
	})
	cmd.Flags().IntSliceVar(&part.Hunks, "hunk", nil, "take hunk `N`, counted from 1 through the whole diff; may be repeated")
	return cmd
}

func absolute(paths []string) (all []string, err error) {
	for _, path := range paths {
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		all = append(all, path)
	}
	return all, nil
}

func (u *ui) showReworked(r *app.Reworked, err error) error {
	if err != nil {
		return err
	}
	failed := r.Check != nil && !r.Check.Passed
	err = u.show(r, func() {
		if failed && r.Check.OutputTail != "" {
			u.err.printf("%s\n", block(r.Check.OutputTail))
		}
		if u.receipt(r.Receipt); r.Note != "" {
			u.err.printf("%s\n", r.Note)
		}
	})
	if err == nil && failed {
		return exitCode(1)
	}
	return err
}
