package reviewbot

import (
	"cmp"
	"context"

	"understudy/internal/config"
	"understudy/internal/project/strength"
	"understudy/internal/project/testrun"
)

// measureStrength asks how much the checks that pass on the head say of the changed lines.
func (v *run) measureStrength(ctx context.Context, checks []*compared) error {
	var passing []strength.Probe
	for _, c := range checks {
		if c.Head.ExitCode != 0 || c.Head.TimedOut {
			v.warn("the strength leaves out `%s`, which fails on the head", c.Command)
			continue
		}
		passing = append(passing, strength.Probe{TookMs: c.Head.DurationMs, Run: func(ctx context.Context, altered strength.Version) (*testrun.Observed, error) {
			return v.runAltered(ctx, c.argv, altered)
		}})
	}
	if len(passing) == 0 {
		return nil
	}
	was, now, err := v.versionsOf(ctx, v.subject.sources())
	if err != nil {
		return err
	}
	var files []strength.File
	for _, name := range v.subject.sources() {
		f := v.subject.file(name)
		files = append(files, strength.File{Path: name, Was: was[cmp.Or(f.OldName, name)], Now: now[name]})
	}
	v.report.Measured, err = strength.Measure(ctx, files, passing, v.Strength.Duration(), v.Progress)
	return err
}

func (v *run) runAltered(ctx context.Context, argv []string, altered strength.Version) (*testrun.Observed, error) {
	session, err := v.open(ctx, version{name: "an altered head", mixed: map[string][]byte{altered.Path: altered.Content}})
	if err != nil {
		return nil, err
	}
	defer session.End()
	return testrun.Observe(ctx, session, v.quietly(argv, config.Seconds(altered.Timeout.Seconds())))
}
