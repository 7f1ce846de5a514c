package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/text"
)

func init() { register(deciding, (*ui).verifyCommand) }

func (u *ui) verifyCommand() *cobra.Command {
	var timeout seconds
	var install, forget bool
	var measuring strengthFlags
	cmd := u.command(&cobra.Command{
		Use:   "verify ID [-- ARGV…]",
		Short: "Run a check in a fresh container with a staged change applied",
		Long: "Run a check in a fresh container with a staged change applied, and keep the verdict with the change. " +
			"With no command, run the change's checks again. {file} stands for the changed files. " +
			"With the id of one file, the check runs in that file's folder, and is given the file if there is no {file}. " +
			"The exit code is as for exec, or 1 if the command exits 0 and that is no pass.",
		Example: `  understudy verify 3f2a -- go test ./...
  understudy verify 3f2a -- gofmt -l {file}
  understudy verify 3f2a --strength
  understudy verify --forget 3f2a -- go tset ./...`,
		ValidArgsFunction: u.completeID,
	}, 1, anyNumber, func(ctx context.Context, args []string) error {
		sel, err := u.call.Find(ctx, args[0])
		if err != nil {
			return err
		}
		if forget {
			return u.forget(ctx, sel.Change, args[1:])
		}
		one := check.Spec{Command: u.personsCommand(args[1:], timeout), Install: install, Strength: measuring.time(u.call)}
		one.Tell = func(notice string) { u.err.printf("%s\n", styled{dim, notice}) }
		one.From, _ = u.here() // it may be outside the roots
		result, err := u.call.Verify(ctx, args[0], one)
		if err != nil {
			return err
		}
		if err := u.show(result, func() { u.showVerdicts(result) }); err != nil {
			return err
		}
		if !result.OK && result.ExitCode == 0 && !result.TimedOut {
			return exitCode(1)
		}
		return exitAs(result.Ran)
	})
	u.exitsWith(cmd, couldNotRun)
	u.allowsHosts(cmd)
	measuring.addTo(cmd)
	cmd.Flags().Var(&timeout, "timeout", "end the check after this `TIME`, such as 90s or 10m")
	cmd.Flags().BoolVar(&install, "install", false, "first run sandbox.setup, with its network, on the change's own lockfiles")
	cmd.Flags().BoolVar(&forget, "forget", false, "drop the verdict of that check or, with none, of those that could not start")
	return cmd
}

func (u *ui) showVerdicts(result *check.Result) {
	if u.warn(result.Warnings...); len(result.Rewrote) > 0 {
		u.warn("the check itself changed these files, and those edits are not staged: " + strings.Join(result.Rewrote, ", "))
	}
	u.explain(result.Ran, result.Sandbox)
	for _, v := range result.Verdicts {
		u.err.printf("%s ", styled{bold, shortID(result.ChangeID)})
		u.err.verdict(v)
	}
	for _, line := range result.Lines() {
		u.err.printf("%s\n", line)
	}
}

// strengthFlags are those of verify and of review.
type strengthFlags struct {
	wanted bool
	given  seconds
}

func (f *strengthFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.wanted, "strength", false, "name the changed lines that can be taken back or altered while the check still passes")
	cmd.Flags().Var(&f.given, "strength-time", "as --strength, for at most this `TIME`; by default limits.strength_time_s")
}

func (f *strengthFlags) time(call *app.Call) config.Seconds {
	return call.StrengthTime(f.wanted, config.Seconds(f.given))
}

func (u *ui) forget(ctx context.Context, c *change.Change, argv []string) error {
	dropped, err := u.call.ForgetVerdict(ctx, c, argv)
	if err != nil {
		return err
	}
	standing := u.call.Standing(change.Selection{Change: c})
	return u.show(standing, func() {
		for _, v := range dropped {
			u.err.printf("Forgot %s\n", text.JoinCommand(v.Argv))
		}
		u.err.standing(c, standing)
	})
}
