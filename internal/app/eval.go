package app

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"understudy/internal/agent/eval"
	"understudy/internal/model"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// EvalAttempts is how many tries a model has at each task, in a score that is saved.
const EvalAttempts = 3

// Eval asks for a model's score on the built-in tasks.
type Eval struct {
	eval.Options
	Only string             // a pattern for the tasks' names or kinds
	Tell func(eval.Outcome) // of each task, as it is done
}

// Evaluate measures the model. The score of a run with the usual settings is saved, for RecommendModel.
func (c *Call) Evaluate(ctx context.Context, req Eval) (_ *eval.Report, warnings []string, _ error) {
	tasks, err := chooseTasks(req.Only)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", advice.Of(ctx).Name("only"), err)
	}
	provider, err := c.providers.Get(req.Provider)
	if err != nil {
		return nil, nil, err
	}
	m, err := model.Open(ctx, provider, req.Params)
	if err != nil {
		return nil, nil, err
	}
	report := &eval.Report{Model: m.Info().Name}
	req.Provider = provider.Name
	req.Params.Model = report.Model
	runner := eval.Runner{Agent: c.newAgent(), Worker: c.worker, Sandbox: c.sandbox, Changes: c.changes}
	for i, task := range tasks {
		c.tell(fmt.Sprintf("%d of %d: %s…", i+1, len(tasks), task.Name))
		outcome, err := runner.Run(ctx, task, req.Options)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", task.Name, err)
		}
		report.Add(outcome)
		req.Tell(outcome)
	}
	if req.isComparable() {
		score := model.Score{Solved: report.Solved, Tasks: report.Tasks}
		if err := c.library.Score(ctx, provider, report.Model, score); err != nil {
			warnings = append(warnings, "the score was not saved: "+err.Error())
		}
	}
	return report, warnings, nil
}

func (e Eval) isComparable() bool {
	return e.Only == "" && !e.NoCheck && !e.ByWorker && e.Attempts == EvalAttempts
}

func chooseTasks(pattern string) ([]eval.Task, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tasks, err := eval.Tasks()
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(t eval.Task) bool { return !re.MatchString(t.Name) && !re.MatchString(t.Kind) })
	if len(tasks) == 0 {
		return nil, fault.NotFound.Errorf("no task matches %q; the kinds are fix, rename, test, migrate and answer", pattern)
	}
	return tasks, nil
}
