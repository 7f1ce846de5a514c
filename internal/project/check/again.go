package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/project/testrun"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

// Outcomes is one run of each of a change's checks.
type Outcomes []*Outcome

// Again runs the checks of a change, which need not be staged, in the way of like. It keeps no verdict.
func (c *Checker) Again(ctx context.Context, scope *policy.Scope, of *change.Change, like Spec) (all Outcomes, err error) {
	checks, err := c.again(of, like)
	if err != nil {
		return nil, err
	}
	for _, one := range checks {
		o, err := c.quietly(ctx, scope, of, one)
		if err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

// Inherit runs on a staged change the checks of another's verdicts, and keeps the new ones with it.
// Each counts as no pass until it has run, so that an error leaves no change that has passed on fewer checks.
func (c *Checker) Inherit(ctx context.Context, scope *policy.Scope, heir *change.Change, verdicts []change.Verdict, like Spec) error {
	for _, v := range verdicts {
		unrun := change.Verdict{Checking: v.Checking, ExitCode: -1, Reason: "it has not run on this change"}
		if err := c.changes.Record(context.WithoutCancel(ctx), heir, unrun); err != nil {
			return err
		}
	}
	checks, err := specsOf(heir, verdicts, like)
	if err != nil {
		return err
	}
	for _, one := range checks {
		o, err := c.quietly(ctx, scope, heir, one)
		if err == nil {
			err = c.changes.Record(ctx, heir, o.Verdict)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Checker) quietly(ctx context.Context, scope *policy.Scope, of *change.Change, one Spec) (*Outcome, error) {
	one.Stdout, one.Stderr = output.NewCapture(0), output.NewCapture(0)
	if one.Tell != nil {
		one.Tell("checking: " + text.JoinCommand(one.Argv))
	}
	return c.Series(scope).Judge(ctx, of, one)
}

// Verdicts returns each one's, with the cause of a failure.
func (all Outcomes) Verdicts() (verdicts []change.Verdict) {
	for _, o := range all {
		v := o.Verdict
		if v.Failed() {
			v.Cause = o.Telling().Brief(FailedTail)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// Decisive returns the first that failed, or else the first that is no pass, or else the last.
func (all Outcomes) Decisive() *Outcome {
	if i := slices.IndexFunc(all, func(o *Outcome) bool { return o.Verdict.Failed() }); i >= 0 {
		return all[i]
	}
	if i := slices.IndexFunc(all, func(o *Outcome) bool { return !o.Verdict.OK }); i >= 0 {
		return all[i]
	}
	return all[len(all)-1]
}

// Telling returns the run that shows what is wrong.
func (o *Outcome) Telling() *testrun.Run { return cmp.Or(o.PutBack, o.Run) }

// Report is how some checks ended on a staged change, in a fresh container. Of several, it tells of the first that did not pass.
type Report struct {
	Passed         bool     `json:"passed"`
	BaselinePassed *bool    `json:"baseline_passed,omitempty"` // before an agent's work; nil for a check of {file}
	ExitCode       int      `json:"exit_code"`                 // -1 if it could not be run
	Reason         string   `json:"reason,omitempty"`          // why it is no pass, whatever the exit code
	Argv           []string `json:"argv,omitempty"`            // where there are several
	OutputTail     string   `json:"output_tail"`
}

// The most bytes of a Report's output.
const (
	passedTail = 60
	FailedTail = 240
)

// Report returns that, or nil if there are none.
func (all Outcomes) Report() *Report {
	if len(all) == 0 {
		return nil
	}
	o := all.Decisive()
	v := o.Verdict
	r := &Report{Passed: v.OK, ExitCode: v.ExitCode, Reason: cmp.Or(v.Reason, v.StaleBecause), OutputTail: o.Telling().Brief(FailedTail)}
	if printed := strings.TrimSpace(o.Printed); v.OK {
		r.OutputTail = text.Tail(printed[strings.LastIndexByte(printed, '\n')+1:], passedTail)
	} else if len(all) > 1 {
		r.Argv = v.Argv
	}
	return r
}
