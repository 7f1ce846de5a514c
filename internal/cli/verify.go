package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/text"
)

func (a *app) verifyCommand() *cobra.Command {
	var timeout seconds
	var install, forget bool
	cmd := a.command(&cobra.Command{
		Use:   "verify ID [-- ARGV…]",
		Short: "Run a check in a fresh container with a staged change applied",
		Long: "Run a check in a fresh container with a staged change applied, and keep the verdict with the change. " +
			"With no command, run the change's checks again. {file} stands for the changed files. " +
			"With the id of one file, the check runs in that file's folder, and is given the file if there is no {file}. " +
			"The exit code is as for exec, or 1 if the command exits 0 and that is no pass.",
		Example: `  understudy verify 3f2a -- go test ./...
  understudy verify 3f2a -- gofmt -l {file}
  understudy verify 3f2a
  understudy verify --forget 3f2a -- go tset ./...`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		sel, err := a.changes.Find(ctx, a.scope, args[0])
		if err != nil {
			return err
		}
		if forget {
			return a.forget(ctx, sel.Change, args[1:])
		}
		one := check.Spec{Command: a.personsCommand(args[1:], timeout), Install: install}
		one.Tell = func(notice string) { a.err.printf("%s\n", styled{dim, notice}) }
		if sel.Op == nil {
			one.Dir = a.here()
		}
		result, err := check.New(a.sandbox, a.changes).Verify(ctx, a.scope, args[0], one)
		if err != nil {
			return err
		}
		if err := a.show(result, func() { a.showVerdicts(result) }); err != nil {
			return err
		}
		if !result.OK && result.ExitCode == 0 && !result.TimedOut {
			return exitCode(1)
		}
		return exitAs(result.Ran)
	})
	cmd.Flags().Var(&timeout, "timeout", "end the check after this `TIME`, such as 90s or 10m")
	cmd.Flags().BoolVar(&install, "install", false, "first run sandbox.setup, with its network, on the change's own lockfiles")
	cmd.Flags().BoolVar(&forget, "forget", false, "drop the verdict of that check or, with none, of those that could not start")
	return cmd
}

func (a *app) showVerdicts(result *check.Result) {
	if a.warn(result.Warnings); len(result.Rewrote) > 0 {
		a.warn([]string{"the check itself changed these files, and those edits are not staged: " + strings.Join(result.Rewrote, ", ")})
	}
	a.explain(result.Ran, result.Sandbox)
	for _, v := range result.Verdicts {
		a.err.printf("%s ", styled{bold, shortID(result.ChangeID)})
		a.err.verdict(v)
	}
}

func (a *app) forget(ctx context.Context, c *change.Change, argv []string) error {
	dropped, err := a.changes.Forget(ctx, c, argv)
	if err != nil {
		return err
	}
	standing := change.NewReferee(a.scope).Standing(change.Selection{Change: c})
	return a.show(standing, func() {
		for _, v := range dropped {
			a.err.printf("Forgot %s\n", text.JoinCommand(v.Argv))
		}
		a.err.standing(c, standing)
	})
}
