package check

import (
	"understudy/internal/change"
	"understudy/internal/project/strength"
	"understudy/internal/text"
)

// The most that is kept with a verdict.
const (
	keptOutputBytes = 32 << 10
	keptFailures    = 50
)

// Detail returns what is kept of the run for a person.
func (o *Outcome) Detail() *change.Detail {
	run := o.Telling()
	d := &change.Detail{
		Output:      text.Tail(run.Printed, keptOutputBytes),
		TestsPassed: run.Passed,
		TestsFailed: run.TestsFailed(),
		MoreFailed:  max(len(run.Failures)-keptFailures, 0),
		DurationMs:  o.DurationMs,
	}
	d.OutputCut = len(run.Printed) - len(d.Output)
	for _, f := range run.Failures[:len(run.Failures)-d.MoreFailed] {
		d.Failures = append(d.Failures, change.Failure{Test: f.Test, File: f.File, Line: f.Line, Message: f.Message})
	}
	return d
}

func strengthOf(m strength.Measured) *change.Strength {
	if m.Strength == nil {
		return nil
	}
	spots := func(lines []strength.Line) (all []change.Spot) {
		for _, line := range lines {
			all = append(all, change.Spot(line))
		}
		return all
	}
	return &change.Strength{Caught: m.Strength.Caught, Passed: m.Strength.Passed, Unproven: spots(m.Unproven), Unreached: spots(m.Strength.Unreached)}
}
