package testrun

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Tester is safe for concurrent use.
type Tester struct {
	outputs *output.Store
	db      *state.DB
}

// New returns a tester that keeps its runs in db's folder.
func New(outputs *output.Store, db *state.DB) *Tester {
	return &Tester{outputs: outputs, db: db}
}

// Run is the outcome of all the suites that a request chose, as if they were one command.
type Run struct {
	Observed
	suites    []SuiteResult
	unmatched []string // the filters that chose no test
}

// Observe runs the tests of a fresh session's folder.
func (req Request) Observe(ctx context.Context, session *sandbox.Session) (*Run, error) {
	if err := req.Check(session.Config); err != nil {
		return nil, err
	}
	p := project{Session: session}
	suites, err := p.choose(ctx, req)
	if err != nil {
		return nil, err
	}
	run := &Run{Observed: Observed{Structured: true}}
	deadline := time.Now().Add(time.Duration(session.Config.Tests.TimeoutMs) * time.Millisecond)
	if !req.IsFiltered() {
		err := p.runSuites(ctx, run, suites, selection{args: req.Args}, deadline)
		run.Doubt = cmp.Or(run.Doubt, p.unrun(suites))
		return run, err
	}
	for _, given := range req.filters() {
		suitesBefore, testsBefore := len(run.suites), run.TestsRun()
		if err := p.runSuites(ctx, run, suites, selection{p.filter(ctx, given), req.Args}, deadline); err != nil {
			return nil, err
		}
		switch {
		case run.TimedOut:
		case len(run.suites) == suitesBefore:
			return nil, fmt.Errorf("the filter %q is in none of the project's test suites", given)
		case run.TestsRun() == testsBefore:
			run.unmatched = append(run.unmatched, given)
		}
	}
	return run, nil
}

// selection is what a caller adds to a suite's command.
type selection struct {
	filter
	args []string
}

func (p project) runSuites(ctx context.Context, run *Run, suites []suite, only selection, deadline time.Time) error {
	narrowed := map[int]selection{}
	var runners []string
	for i, s := range suites {
		f, concerns := only.filter, true
		if s.kind != nil && (len(suites) > 1 || s.dir != ".") {
			f, concerns = p.narrow(ctx, only.filter, s)
		}
		if concerns {
			narrowed[i], runners = selection{f, only.args}, append(runners, s.runner)
		}
	}
	if runners = slices.Compact(runners); len(only.args) > 0 && len(runners) > 1 {
		return fmt.Errorf("args cannot suit each of the project's runners (%s); give runner, cwd, or a path as the filter", strings.Join(runners, ", "))
	}
	first := len(run.suites)
	for i, s := range suites {
		own, concerns := narrowed[i]
		hasRun := s.dir == "." && s.kind != nodeKind && hasRunAtTop(run.suites[first:], s.runner) && p.runsWhole(ctx, s.runner)
		if !concerns || run.TimedOut || hasRun {
			continue
		}
		if err := p.runSuite(ctx, run, s, own, max(time.Until(deadline), time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

func (p *project) choose(ctx context.Context, req Request) ([]suite, error) {
	switch {
	case req.Runner != "":
		return []suite{{dir: ".", runner: req.Runner, argv: p.usual(ctx, req.Runner, ".")}}, nil
	case req.Command != nil:
		return []suite{{dir: ".", runner: "command", argv: req.Command}}, nil
	}
	return p.detect(ctx)
}

// hasRunAtTop reports whether an earlier suite's script started that runner.
func hasRunAtTop(earlier []SuiteResult, runner string) bool {
	return slices.ContainsFunc(earlier, func(s SuiteResult) bool {
		return s.Dir == "." && slices.Contains(strings.Split(s.Runner, ", "), runner)
	})
}

// foundNone matches the failure of a runner that has no test to run, which another suite may have.
var foundNone = lazy.Compile(`(?m)^No tests? (files )?found|^no tests ran in|^\d+ deselected in`)

func (p project) runSuite(ctx context.Context, run *Run, s suite, only selection, timeout time.Duration) (err error) {
	a, argv := ask(ctx, p.Session, p.abs(s.dir), s.argv, only)
	if len(a.calls) == 0 && (only.filter != filter{} || len(only.args) > 0) {
		argv, err = p.handOn(ctx, only, s)
	}
	if err = cmp.Or(err, a.refusal); err != nil {
		return err
	}
	o, err := a.observe(ctx, sandbox.Command{
		Argv: argv, Dir: filepath.Join(p.Dir, s.dir), Timeout: config.Seconds(timeout.Seconds()), Stdout: output.NewCapture(0), Stderr: output.NewCapture(0),
	})
	if err != nil {
		return err
	}
	runners := slices.DeleteFunc(a.runners(), func(name string) bool { return !slices.Contains(Runners, name) })
	run.suites = append(run.suites, SuiteResult{
		Dir: s.dir, Runner: cmp.Or(strings.Join(runners, ", "), s.runner), Command: text.JoinCommand(slices.Concat(s.argv, only.args)), ExitCode: o.ExitCode, Passed: o.Passed, Failed: o.Failed,
	})
	if o.Failed == 0 && o.Passed == 0 && !o.TimedOut && foundNone.MatchString(o.Printed) {
		o.ExitCode, o.Stopped = 0, false
	}
	run.take(o)
	return nil
}

func (r *Run) take(o *Observed) {
	r.add(o.Report)
	r.ExitCode, r.TimedOut, r.Limit = cmp.Or(r.ExitCode, o.ExitCode), r.TimedOut || o.TimedOut, cmp.Or(r.Limit, o.Limit)
	r.DurationMs, r.Structured, r.HeldBack = r.DurationMs+o.DurationMs, r.Structured && o.Structured, r.HeldBack || o.HeldBack
	r.RefusedHosts, r.Hints, r.Runners = append(r.RefusedHosts, o.RefusedHosts...), append(r.Hints, o.Hints...), append(r.Runners, o.Runners...)
	if o.OK() { // so that the end of the output is that of a failure
		r.Printed = o.Printed + r.Printed
	} else {
		r.Printed += o.Printed
	}
}

// MissesSome reports whether one of its filters chose no test.
func (r *Run) MissesSome() bool { return len(r.unmatched) > 0 }

// Status is one of the states of a run.
func (r *Run) Status() string {
	switch {
	case r.TimedOut:
		return TimedOut
	case r.TestsRun() == 0, len(r.unmatched) > 0 && r.Failed == 0:
		return NoneRan
	case r.ExitCode != 0 || r.Failed > 0 || r.Stopped || r.Doubt != "":
		return Failed
	}
	return Passed
}
