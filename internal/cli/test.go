package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/project/testrun"
)

func init() { register(working, (*ui).testCommand) }

func (u *ui) testCommand() *cobra.Command {
	var req testrun.Request
	var at app.Place
	cmd := &cobra.Command{
		Use:   "test [FILTER…] [-- ARG…]",
		Short: "Run the project's tests in a container, and group the failures by cause",
		Long: "Run the tests of the current folder. Each FILTER is a path, or a pattern for tests' names. Each ARG goes to the runner. " +
			"The exit code is 0 if they pass or, with --new-only, if no failure is new. It is 2 after an error, and otherwise 1.",
		Example: `  understudy test
  understudy test tests/test_time.py -- -x
  understudy test --on 3f2a --new-only`,
	}
	u.command(cmd, 0, anyNumber, func(ctx context.Context, args []string) (err error) {
		if at.Dir, err = u.here(); err != nil {
			return err
		}
		if req.Filters = args; cmd.ArgsLenAtDash() >= 0 {
			req.Filters, req.Args = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
		}
		u.err.showStatus("running the tests…")
		result, err := u.call.RunTests(ctx, at, req)
		if u.err.clearStatus(); err != nil {
			return err
		}
		if err := u.show(result, func() { u.showTests(result) }); err != nil || result.Success || result.Status == testrun.NoNewFailures {
			return err
		}
		return exitCode(1)
	})
	u.exitsWith(cmd, likeGrep)
	u.allowsHosts(cmd)
	flags := cmd.Flags()
	flags.StringVar(&req.Runner, "runner", "", "use this `RUNNER`: "+strings.Join(testrun.Runners, ", "))
	flags.StringVar(&at.On, "on", "", "apply the staged change `ID` first, and keep the verdict with it")
	flags.BoolVar(&req.NewOnly, "new-only", false, "with --on, show only the failures that the project itself does not have")
	return cmd
}

func (u *ui) showTests(r *testrun.Result) {
	if r.Cause != "" {
		u.out.printf("%s\n\n", block(r.Cause))
	}
	word := styled{red, strings.ReplaceAll(r.Status, "_", " ") + ":"}
	if r.Success || r.Status == testrun.NoNewFailures {
		word.style = green
	}
	counts := fmt.Sprintf("%d passed, %d failed, %d skipped", r.Passed, r.Failed, r.Skipped)
	if r.OldFailures > 0 {
		counts += fmt.Sprintf(", and %d failed as in the project", r.OldFailures)
	}
	u.out.printf("%s %s %s\n", word, counts, styled{dim, fmt.Sprintf("(%s, %.1f s)", r.Command, float64(r.DurationMs)/1000)})
	if v := r.Verdict; v != nil {
		u.warn(cmp.Or(v.Reason, v.StaleBecause))
	}
	u.warn(r.Warnings...)
	u.hint(r.Hints)
	if r.OutputID != "" && !r.Success {
		u.err.printf("%s\n", styled{dim, "All of the output: understudy output " + r.OutputID})
	}
}
