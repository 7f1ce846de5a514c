// Package check gives a change its verdicts. A pass is an exit code of 0 on exactly
// the staged bytes, in a fresh container, from tests that the change did not weaken.
package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/change/fingerprint"
	"understudy/internal/config"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

// Checker is safe for concurrent use.
type Checker struct {
	sandbox *sandbox.Sandbox
	changes *change.Store
}

// New returns a checker of the changes in a store.
func New(box *sandbox.Sandbox, changes *change.Store) *Checker {
	return &Checker{sandbox: box, changes: changes}
}

// Spec is a check: a command, or the project's tests. Its streams get only the run on the change itself.
type Spec struct {
	sandbox.Command
	Tests *testrun.Request // in place of Argv
	From  string           // the caller's own folder, which stands for an empty Dir if it is in the change's project
	// Install has sandbox.setup run on the change's own lockfiles. That has the network, so only a person may set it.
	Install bool
	// Strength, if set, is how long Verify may spend on altered versions of a change that passes.
	Strength config.Seconds
	Tell     func(notice string) // if set, it is told of each further run
}

func (c Spec) checking() change.Checking {
	if c.Tests == nil {
		return change.Checking{Argv: c.Argv, Dir: c.Dir}
	}
	request, _ := json.Marshal(c.Tests) // it is plain data
	return change.Checking{Argv: c.Tests.Words(), Dir: c.Dir, Tests: string(request)}
}

// Outcome is a check's run on a change, and the verdict on that.
type Outcome struct {
	*testrun.Run
	Verdict  change.Verdict // with OK and Stale as they were when it ended
	Sandbox  executor.Info
	Warnings []string

	// PutBack is the failed run with the tests as they were, if that is the Reason.
	PutBack *testrun.Run
	// Compared is set if the tests failed, and only the new failures are asked for.
	Compared *Comparison
	// Undecided is set if no edit to the code could give a pass.
	Undecided bool

	trial *trial
}

// Series judges several versions of some work, and remembers what their bases did. It is for one goroutine.
type Series struct {
	*Checker
	scope *policy.Scope
	runs  map[runKey]*run
}

type runKey struct{ project, ops, check string }

// Series starts one.
func (c *Checker) Series(scope *policy.Scope) *Series {
	return &Series{Checker: c, scope: scope, runs: map[runKey]*run{}}
}

// trial is the judging of one change by one check.
type trial struct {
	*Series
	check   Spec
	ops     change.Ops
	bases   []change.Ops // the project, and then each change that the ops were made on
	project string       // its fingerprint
	install map[string][]byte
}

// Judge runs a check on a change or, if that is nil, on the project. It keeps no verdict.
func (s *Series) Judge(ctx context.Context, c *change.Change, check Spec) (*Outcome, error) {
	c = cmp.Or(c, &change.Change{})
	bases, err := s.changes.BasesOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return s.judge(ctx, c.Ops, bases, check)
}

func (s *Series) judge(ctx context.Context, ops change.Ops, bases []*change.Change, check Spec) (_ *Outcome, err error) {
	if err := ops.Permitted(s.scope); err != nil {
		return nil, err
	}
	if check.Dir, err = s.scope.ResolveShown(check.Dir); err != nil {
		return nil, err
	}
	tops := s.scope.Shown()
	began := fingerprint.Of(s.scope, tops)
	t := &trial{Series: s, check: check, ops: ops, bases: []change.Ops{nil}, project: began.Content}
	for _, base := range bases {
		t.bases = append(t.bases, base.Ops)
	}
	o, err := t.conclude(ctx)
	if err != nil {
		return nil, fmt.Errorf("there is no verdict: %w", sandbox.Cause(ctx, err))
	}
	v := &o.Verdict
	v.Checking, v.Tops, v.Installed = check.checking(), tops, check.Install
	v.Detail = o.Detail()
	v.Digest, v.CheckedAt = ops.Digest(), time.Now().UnixMilli()
	if fingerprint.Of(s.scope, tops) != began {
		v.StaleBecause = change.ChangedMeanwhile
		clear(s.runs)
	} else {
		v.Project, v.StaleBecause = began.Content, ops.Behind()
	}
	v.Stale = v.StaleBecause != ""
	v.OK = !v.Failed() && !v.Stale
	return o, nil
}

const notAllPassed = "it exits 0, but its tests did not all run and pass"

func (t *trial) conclude(ctx context.Context) (*Outcome, error) {
	lockfiles, err := t.lockfiles(ctx)
	if err != nil {
		return nil, err
	}
	t.warm(ctx, t.scope, t.check)
	own, err := t.run(ctx, t.ops, nil, t.check)
	if err != nil {
		return nil, err
	}
	t.runs[t.key(t.ops)] = own
	o := &Outcome{Run: own.Run, Sandbox: own.info, Warnings: own.info.Warnings, trial: t}
	o.Verdict = change.Verdict{ExitCode: own.ExitCode, TimedOut: own.TimedOut, Rewrote: own.rewritten()}
	switch why := t.uninstalled(lockfiles, own); {
	case why != "":
		o.Verdict.Reason, o.Undecided = why, true
	case own.ofTests && t.check.Tests.NewOnly && own.Failed > 0:
		o.Compared, err = t.compare(ctx, own)
		if own.OK() {
			o.Verdict.Reason = notAllPassed
		}
	case !own.OK():
	case !own.passed():
		o.Verdict.Reason = notAllPassed
	case t.hidesFailures(own):
		o.Verdict.Reason = "it exits 0 with " + text.Count(own.TestsFailed(), "test") + " failing"
	default:
		if o.Verdict.Reason, err = t.repaired(ctx, own); err == nil && o.Verdict.Reason == "" {
			err = t.weakened(ctx, own, o)
		}
	}
	return o, err
}

// run is a check's run on one version of the project.
type run struct {
	*testrun.Run
	ofTests bool
	info    executor.Info
	wrote   change.Ops // how it left the files, where that is not as it found them
}

func (r *run) passed() bool { return r.OK() && (!r.ofTests || r.Status() == testrun.Passed) }

// run applies ops, and then puts the files of instead over them.
func (t *trial) run(ctx context.Context, ops change.Ops, instead map[string][]byte, check Spec) (*run, error) {
	opening := sandbox.Opening{Dir: check.Dir, Around: true}
	if !t.lacksLockfiles(ops) {
		opening.Instead = t.install
	}
	session, err := t.sandbox.OpenAs(ctx, t.scope, opening)
	if err != nil {
		return nil, err
	}
	defer session.End()
	if err := session.Apply(ctx, ops); err != nil {
		return nil, err
	}
	for path, content := range instead {
		if err := session.Replace(ctx, path, content); err != nil {
			return nil, err
		}
	}
	r := &run{Run: &testrun.Run{}, ofTests: check.Tests != nil, info: session.Info()}
	if r.ofTests {
		r.Run, err = check.Tests.Observe(ctx, session)
	} else {
		err = r.observe(ctx, session, check.Command)
	}
	if err == nil {
		r.wrote, err = session.Written(ctx, ops)
	}
	return r, err
}

func (r *run) observe(ctx context.Context, session *sandbox.Session, cmd sandbox.Command) error {
	observed, err := testrun.Observe(ctx, session, cmd)
	if err == nil {
		r.Observed = *observed
	}
	return err
}

// aside is a run that only serves to judge the change's own.
func (t *trial) aside(ctx context.Context, notice string, ops change.Ops, instead map[string][]byte) (*run, error) {
	if t.check.Tell != nil {
		t.check.Tell(notice)
	}
	quiet := t.check
	quiet.Stdout, quiet.Stderr = output.NewCapture(0), output.NewCapture(0)
	return t.run(ctx, ops, instead, quiet)
}

func (t *trial) key(ops change.Ops) runKey {
	return runKey{t.project, ops.Digest(), fmt.Sprintf("%q", t.check.checking())}
}

// before returns the run on a base, which may be known.
func (t *trial) before(ctx context.Context, base change.Ops) (_ *run, err error) {
	key := t.key(base)
	if t.runs[key] == nil {
		r, err := t.aside(ctx, "checking without the change, to compare", base, nil)
		if err != nil {
			return nil, err
		}
		t.runs[key] = r
	}
	return t.runs[key], nil
}
