package check

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/strength"
	"understudy/internal/project/testrun"
	"understudy/internal/state/output"
)

// measure alters the ops of a change, all or some of those that the trials passed on.
func (c *Checker) measure(ctx context.Context, own change.Ops, passed []*Outcome, budget time.Duration) (strength.Measured, error) {
	var files []strength.File
	paths, like := map[string]string{}, passed[0].trial
	for _, op := range own {
		if op.Old.Type != executor.File && op.New.Type != executor.File || !strength.Weighs(op.Path) {
			continue
		}
		was, errOld := c.changes.Content(ctx, op.Old)
		now, errNew := c.changes.Content(ctx, op.New)
		if err := errors.Join(errOld, errNew); err != nil {
			return strength.Measured{}, err
		}
		if op.Old.Type != executor.Absent {
			was = append([]byte{}, was...)
		}
		name := filepath.ToSlash(op.Path)
		if op.Root != own[0].Root {
			name = op.Abs()
		}
		files, paths[name] = append(files, strength.File{Path: name, Was: was, Now: now}), op.Abs()
	}
	var checks []strength.Probe
	for _, o := range passed {
		checks = append(checks, strength.Probe{TookMs: o.DurationMs, Run: func(ctx context.Context, v strength.Version) (*testrun.Observed, error) {
			quiet := o.trial.check
			quiet.Stdout, quiet.Stderr, quiet.Timeout = output.NewCapture(0), output.NewCapture(0), config.Seconds(v.Timeout.Seconds())
			ran, err := o.trial.run(ctx, o.trial.ops, map[string][]byte{paths[v.Path]: v.Content}, quiet)
			if err != nil {
				return nil, err
			}
			return &ran.Observed, nil
		}})
	}
	return strength.Measure(ctx, files, checks, budget, like.check.Tell)
}
