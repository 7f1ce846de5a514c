package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"understudy/internal/project/stage"
)

func init() { register(working, (*ui).stageCommand) }

func (u *ui) stageCommand() *cobra.Command {
	req := stage.Request{Source: "stage"}
	cmd := &cobra.Command{
		Use:   "stage [PATCH]",
		Short: "Stage a patch of your own, from a file or standard input",
		Long: "Stage a unified diff, all or nothing, so that it can be checked, or given to the local model to go on from. " +
			"The paths in git's form start at the repository's top, and any others in the current folder.",
		Example: `  understudy stage failing-test.patch
  git diff main topic | understudy stage`,
	}
	u.command(cmd, 0, 1, func(ctx context.Context, args []string) (err error) {
		if req.Dir, err = u.here(); err != nil {
			return err
		}
		from := os.Stdin
		if name := optional(args, 0); name != "" && name != "-" {
			if from, err = os.Open(name); err != nil {
				return err
			}
			defer from.Close()
		} else if name == "" && !isPiped(from) {
			return usageError(cmd, "name a patch, or pipe one in")
		}
		patch, err := u.readInput(from)
		if req.Patch = string(patch); err != nil {
			return err
		}
		staged, err := u.call.Stage(ctx, req)
		if err != nil {
			return err
		}
		return u.show(staged, func() {
			u.warn(append(staged.Warnings, staged.Note)...)
			u.receipt(staged.Receipt)
		})
	})
	cmd.Flags().StringVar(&req.On, "on", "", "apply the staged change `ID` first")
	return cmd
}
