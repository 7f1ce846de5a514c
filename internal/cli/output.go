package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func init() { register(working, (*ui).outputCommand) }

func (u *ui) outputCommand() *cobra.Command {
	return u.command(&cobra.Command{
		Use:     "output ID",
		Short:   "Print the saved output of tests or of a command",
		Example: "  understudy output out_5f0c2a9e41d7b386 | less",
	}, 1, 1, func(_ context.Context, args []string) error {
		page, err := u.call.WholeOutput(args[0])
		if err != nil {
			return err
		}
		return u.show(page, func() { u.out.printf("%s\n", block(page.Text)) })
	})
}
