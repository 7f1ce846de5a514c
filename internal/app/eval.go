package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"understudy/internal/agent"
	"understudy/internal/agent/eval"
	"understudy/internal/model"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// EvalAttempts is how many tries a model has at each task, in a score that is saved.
const EvalAttempts = 3

// Eval asks for a model's score.
type Eval struct {
	eval.Options
	Dir  string // a suite's folder; "" for the built-in tasks
	Only string // a pattern for the tasks' names or kinds
	// Report is a file that gets each outcome at once. The tasks that it has are not run again.
	// With none, a run that was cut short goes on from a file in the state folder.
	Report  string
	Against string             // the file of another report
	Tell    func(eval.Outcome) // of each task, as it is done
}

// Evaluate measures the model. The score of a run with the usual settings is saved, for RecommendModel.
func (c *Call) Evaluate(ctx context.Context, req Eval) (_ *eval.Report, warnings []string, err error) {
	tasks, err := req.tasks(advice.Of(ctx))
	if err != nil {
		return nil, nil, err
	}
	var other *eval.Report
	if req.Against != "" {
		if other, err = eval.ReadReport(req.Against); err != nil {
			return nil, nil, err
		}
	}
	provider, err := c.providers.Get(req.Provider)
	if err != nil {
		return nil, nil, err
	}
	m, err := model.Open(ctx, provider, model.Params{Model: req.Model})
	if err != nil {
		return nil, nil, err
	}
	if req.Provider, req.Model = provider.Name, m.Info().Name; req.Dir != "" {
		req.Suite = filepath.Base(policy.RealPath(req.Dir))
	}
	report, err := c.runTasks(ctx, req, tasks)
	if err != nil {
		return nil, nil, err
	}
	if other != nil {
		report.Comparison = report.Against(other)
	}
	if req.isComparable() {
		score := model.Score{Solved: report.Solved, Tasks: report.Tasks}
		if err := c.library.Score(ctx, provider, report.Model, score); err != nil {
			warnings = append(warnings, "the score was not saved: "+err.Error())
		}
	}
	return report, warnings, nil
}

func (c *Call) runTasks(ctx context.Context, req Eval, tasks []eval.Task) (*eval.Report, error) {
	unfinished := c.db.Path(fmt.Sprintf("eval-%.8x.json", sha256.Sum256(fmt.Append(nil, req.Options, req.Dir, req.Only))))
	path := cmp.Or(req.Report, unfinished)
	report, err := eval.ReadReport(path)
	if errors.Is(err, fs.ErrNotExist) {
		report = &eval.Report{Model: req.Model, Terms: req.Terms}
		err = report.Save(path)
	}
	if err != nil {
		return nil, err
	} else if report.Model != req.Model || report.Terms != req.Terms {
		return nil, fmt.Errorf("%s is of another model, suite or setting; name another file", path)
	}
	runner := eval.Runner{Agent: c.newAgent(), Worker: c.worker, Sandbox: c.sandbox, Changes: c.changes, Log: c.runs, Scope: c.Scope}
	for i, task := range tasks {
		if report.Has(task.Name) {
			continue
		}
		c.tell(fmt.Sprintf("%d of %d, %d solved: %s…", i+1, len(tasks), report.Solved, task.Name))
		outcome, err := runner.Run(ctx, task, req.Options)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; the same command goes on from there", task.Name, err)
		}
		report.Add(outcome)
		req.Tell(outcome)
		if err := report.Save(path); err != nil {
			return nil, err
		}
	}
	if path == unfinished {
		return report, os.Remove(path)
	}
	return report, nil
}

func (e Eval) isComparable() bool {
	return e.Dir+e.Only == "" && !e.NoCheck && !e.Plain && !e.ByWorker && e.Attempts == EvalAttempts && cmp.Or(e.Strategy, agent.Auto) == agent.Auto
}

func (e Eval) tasks(words advice.Words) ([]eval.Task, error) {
	re, err := regexp.Compile(e.Only)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", words.Name("only"), err)
	}
	all, err := eval.Tasks()
	if e.Dir != "" {
		all, err = eval.Suite(e.Dir)
	}
	if err != nil {
		return nil, err
	}
	var kinds []string
	tasks := slices.DeleteFunc(all, func(t eval.Task) bool {
		kinds = append(kinds, t.Kind)
		return !re.MatchString(t.Name) && !re.MatchString(t.Kind)
	})
	if slices.Sort(kinds); len(tasks) == 0 {
		return nil, fault.NotFound.Errorf("%s: no task matches %q; the kinds are %s", words.Name("only"), e.Only, text.Some(slices.Compact(kinds), 10))
	}
	return tasks, nil
}
