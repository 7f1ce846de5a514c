package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"understudy/internal/agent/eval"
	"understudy/internal/model"
	"understudy/internal/text"
)

const defaultAttempts = 3

func (a *app) evalCommand() *cobra.Command {
	var opts eval.Options
	var only string
	cmd := a.command(&cobra.Command{
		Use:   "eval",
		Short: "Measure a model on small tasks with hidden checks",
		Long: "Measure a model on small tasks, each in a scratch project, and judged by a check that the model never sees. " +
			"By default the agent is given a weaker check, write globs and three attempts, as a caller would give them.",
		Example: "  understudy eval --model qwen3:8b",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		tasks, err := chooseTasks(only)
		if err != nil {
			return err
		}
		provider, err := a.settings.Now().Provider(opts.Provider)
		if err != nil {
			return err
		}
		m, err := model.Open(ctx, provider, opts.Params)
		if err != nil {
			return err
		}
		a.agent.Outcomes = nil // its projects are scratch
		opts.Provider, opts.Params.Model = provider.Name, m.Info().Name
		report, runner := eval.Report{Model: m.Info().Name}, eval.Runner{Agent: a.agent, Worker: a.worker, Sandbox: a.sandbox, Changes: a.changes}
		for i, task := range tasks {
			a.err.showStatus(fmt.Sprintf("%d of %d: %s…", i+1, len(tasks), task.Name))
			outcome, err := runner.Run(ctx, task, opts)
			if a.err.clearStatus(); err != nil {
				return fmt.Errorf("%s: %w", task.Name, err)
			}
			report.Add(outcome)
			a.showOutcome(outcome)
		}
		if only == "" && !opts.NoCheck && !opts.ByWorker && opts.Attempts == defaultAttempts { // so that scores can be compared
			if err := a.library.Score(ctx, provider, report.Model, model.Score{Solved: report.Solved, Tasks: report.Tasks}); err != nil {
				a.warn([]string{"the score was not saved: " + err.Error()})
			}
		}
		return a.show(report, func() {
			a.out.printf("%s solved %d of %s in %.0f s.\n", report.Model, report.Solved, text.Count(report.Tasks, "task"), report.Seconds)
			a.out.printf("Wrongly reported as passed: %d, of which %d had passed a check.\n", report.WronglyPassed, report.WronglyChecked)
			a.out.printf("Tokens returned to the caller: about %d. Read in its place: about %d. All of the model's: %d.\n", report.TokensReturned, report.TokensRead, report.ModelTokens)
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&opts.Params.Model, "model", "", "the `MODEL` to measure")
	flags.StringVar(&opts.Provider, "provider", "", "the configured `PROVIDER` to use")
	flags.IntVar(&opts.Attempts, "attempts", defaultAttempts, "make up to `N` tries at each task")
	flags.BoolVar(&opts.NoCheck, "no-check", false, "give the agent no check and no write globs")
	flags.BoolVar(&opts.ByWorker, "worker", false, "measure the worker CLI of execute_task, in place of the agent")
	flags.StringVar(&only, "only", "", "run the tasks whose name or kind matches `PATTERN`")
	flags.IntVar(&opts.MaxSteps, "max-steps", 0, "end an attempt after `N` replies")
	flags.IntVar(&opts.Params.MaxTokens, "max-tokens", 0, "end a reply after `N` tokens")
	flags.Var((*seconds)(&opts.Timeout), "timeout", "end a task after this `TIME`")
	return cmd
}

func chooseTasks(pattern string) ([]eval.Task, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	tasks, err := eval.Tasks()
	if tasks = slices.DeleteFunc(tasks, func(t eval.Task) bool { return !re.MatchString(t.Name) && !re.MatchString(t.Kind) }); err == nil && len(tasks) == 0 {
		return nil, fmt.Errorf("no task matches %q; the kinds are fix, rename, test, migrate and answer", pattern)
	}
	return tasks, err
}

func (a *app) showOutcome(o eval.Outcome) {
	verdict := styled{red, "failed "}
	switch {
	case o.Skipped != "":
		verdict, o.Problem = styled{yellow, "skipped"}, o.Skipped
	case o.Solved:
		verdict, o.Problem = styled{green, "solved "}, ""
	case o.Reported:
		o.Problem = "wrongly reported as passed"
	}
	a.err.printf("%s %s %s\n", verdict, fmt.Sprintf("%-8s %-20s %4.0f s", o.Kind, o.Name, o.Seconds), styled{dim, text.Shorten(o.Problem, 70)})
}
