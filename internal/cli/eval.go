package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"understudy/internal/agent/eval"
	"understudy/internal/app"
	"understudy/internal/text"
)

func init() { register(withModels, (*ui).evalCommand) }

func (u *ui) evalCommand() *cobra.Command {
	var req app.Eval
	cmd := u.command(&cobra.Command{
		Use:   "eval",
		Short: "Measure a model on small tasks with hidden checks",
		Long: "Measure a model on small tasks, each in a scratch project, and judged by a check that the model never sees. " +
			"By default the agent is given a weaker check, write globs and three attempts, as a caller would give them.",
		Example: "  understudy eval --model qwen3:8b\n  understudy eval --suite ./tasks --attempts 5 --report auto.json --against plain.json",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		u.showProgress()
		req.Tell = u.showOutcome
		report, warnings, err := u.call.Evaluate(ctx, req)
		u.err.clearStatus()
		if err != nil {
			return err
		}
		u.warn(warnings...)
		return u.show(report, func() { u.showScore(report) })
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Model, "model", "", "the `MODEL` to measure")
	flags.StringVar(&req.Provider, "provider", "", "the configured `PROVIDER` to use")
	flags.IntVar(&req.Attempts, "attempts", app.EvalAttempts, "make up to `N` tries at each task")
	flags.StringVar(&req.Dir, "suite", "", "run the tasks in this `DIR`, in place of the built-in ones")
	flags.StringVar(&req.Report, "report", "", "keep each outcome in this JSON `FILE`, and go on from what it has")
	flags.StringVar(&req.Against, "against", "", "compare with the report in this `FILE`, task by task")
	flags.StringVar((*string)(&req.Strategy), "strategy", "auto", "`HOW` the model works: auto, loop or direct")
	flags.BoolVar(&req.Plain, "plain", false, "ask once, with the tests in the prompt and no check")
	flags.BoolVar(&req.NoCheck, "no-check", false, "give the agent no check and no write globs")
	flags.BoolVar(&req.ByWorker, "worker", false, "measure the worker CLI of execute_task, in place of the agent")
	flags.StringVar(&req.Only, "only", "", "run the tasks whose name or kind matches `PATTERN`")
	flags.IntVar(&req.MaxSteps, "max-steps", 0, "end an attempt after `N` replies")
	flags.IntVar(&req.MaxTokens, "max-tokens", 0, "end a reply after `N` tokens")
	flags.Var((*seconds)(&req.Timeout), "timeout", "end a task after this `TIME`")
	return cmd
}

func (u *ui) showScore(r *eval.Report) {
	u.out.printf("%s solved %d of %s in %.0f s.\n", r.Model, r.Solved, text.Count(r.Tasks, "task"), r.Seconds)
	u.out.printf("That is %.0f%% to %.0f%%, with 95%% confidence. At the first attempt it solved %d.\n", 100*r.Interval[0], 100*r.Interval[1], r.SolvedFirst)
	u.out.printf("Wrongly reported as passed: %d, of which %d had passed a check.\n", r.WronglyPassed, r.WronglyChecked)
	u.out.printf("Tokens returned to the caller: about %d. Read in its place: about %d. All of the model's: %d.\n", r.TokensReturned, r.TokensRead, r.ModelTokens)
	if c := r.Comparison; c != nil {
		u.out.printf("Of the %d in the other report too, both solved %d, only this run %d, and only that one %d.\n", c.Tasks, c.Both, c.OnlyThis, c.OnlyOther)
		if c.Ratio != nil {
			u.out.printf("That is %.2f times as many (%.2f to %.2f).\n", c.Ratio[0], c.Ratio[1], c.Ratio[2])
		}
	}
}

func (u *ui) showOutcome(o eval.Outcome) {
	verdict := styled{red, "failed "}
	switch {
	case o.Skipped != "":
		verdict, o.Problem = styled{yellow, "skipped"}, o.Skipped
	case o.Solved:
		verdict, o.Problem = styled{green, "solved "}, ""
	case o.Reported:
		o.Problem = "wrongly reported as passed"
	}
	u.err.printf("%s %s %s\n", verdict, fmt.Sprintf("%-8s %-20s %4.0f s", o.Kind, o.Name, o.Seconds), styled{dim, text.Shorten(o.Problem, 70)})
}
