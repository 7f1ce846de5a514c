package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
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

// Request says which tests to run. All of it is optional.
type Request struct {
	Workspace string   `json:"-"` // what the result calls the project
	Filter    string   `json:"filter,omitempty"`
	Runner    string   `json:"runner,omitempty"`  // one of Runners; it wins over Command
	Command   []string `json:"command,omitempty"` // the configured one
}

// The states of a run. Only the first is a success.
const (
	Passed   = "passed"
	Failed   = "failed"
	TimedOut = "timed_out"
	NoneRan  = "none_ran"
)

// Result is the outcome of a run.
type Result struct {
	RunID      string `json:"run_id"`
	Success    bool   `json:"success"`
	Status     string `json:"status"`
	Workspace  string `json:"workspace"`
	Runner     string `json:"runner"`
	Command    string `json:"command"`
	ExitCode   *int   `json:"exit_code"` // nil after a timeout
	DurationMs int64  `json:"duration_ms"`
	Passed     int    `json:"passed"`
	Failed     int    `json:"failed"`
	Skipped    int    `json:"skipped"`
	TimedOut   bool   `json:"timed_out"`
	Structured bool   `json:"structured_report"` // the counts are not read off text for people

	Suites     []SuiteResult `json:"suites,omitempty"` // where there are several
	Groups     []Group       `json:"groups,omitempty"` // the largest
	MoreGroups int           `json:"more_groups,omitempty"`
	OutputTail string        `json:"output_tail"`
	OutputID   string        `json:"output_id,omitempty"` // for get_output

	Limit        policy.Limit `json:"limit,omitempty"`
	RefusedHosts []string     `json:"refused_hosts,omitempty"`
	Hints        []string     `json:"hints,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`

	// With on: the outcome as a check of that change.
	Verdict *change.Verdict `json:"verdict,omitempty"`
}

// SuiteResult is the outcome of one of a project's test commands.
type SuiteResult struct {
	Dir      string `json:"dir"`
	Runner   string `json:"runner"`
	Command  string `json:"command"`
	ExitCode int    `json:"exit_code"`
	Passed   int    `json:"passed"`
	Failed   int    `json:"failed"`
}

const inlineGroups = 3

// Check says why a request cannot be run, with no need of a container.
func (req Request) Check(cfg *config.Config) error {
	if req.Runner != "" && cfg.IsRemote() {
		return errors.New("in remote mode the server chooses the command; leave runner out")
	}
	return cmp.Or(cfg.CommandsOff(), checkFilter(strings.TrimSpace(req.Filter)))
}

// Run is the outcome of all the suites that a request chose, as if they were one command.
type Run struct {
	Observed
	suites []SuiteResult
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
	run, only := &Run{Observed: Observed{Structured: true}}, p.filter(ctx, strings.TrimSpace(req.Filter))
	deadline := time.Now().Add(time.Duration(session.Config.Tests.TimeoutMs) * time.Millisecond)
	for _, s := range suites {
		f, concerns := only, true
		if s.kind != nil && (len(suites) > 1 || s.dir != ".") {
			f, concerns = p.narrow(ctx, only, s)
		}
		if !concerns || run.TimedOut || s.dir == "." && s.kind != nodeKind && run.hasRunAtTop(s.runner) && p.runsWhole(ctx, s.runner) {
			continue
		}
		if err := p.runSuite(ctx, run, s, f, max(time.Until(deadline), time.Millisecond)); err != nil {
			return nil, err
		}
	}
	if req.Filter == "" {
		run.Doubt = cmp.Or(run.Doubt, p.unrun(suites))
	}
	if len(run.suites) == 0 {
		return nil, fmt.Errorf("the filter %q is in none of the project's test suites", req.Filter)
	}
	return run, nil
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
func (r *Run) hasRunAtTop(runner string) bool {
	return slices.ContainsFunc(r.suites, func(s SuiteResult) bool {
		return s.Dir == "." && slices.Contains(strings.Split(s.Runner, ", "), runner)
	})
}

// foundNone matches the failure of a runner that has no test to run, which another suite may have.
var foundNone = lazy.Compile(`(?m)^No tests? (files )?found|^no tests ran in|^\d+ deselected in`)

func (p project) runSuite(ctx context.Context, run *Run, s suite, only filter, timeout time.Duration) (err error) {
	a, argv := ask(ctx, p.Session, p.abs(s.dir), s.argv, only)
	if len(a.calls) == 0 && only != (filter{}) {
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
		Dir: s.dir, Runner: cmp.Or(strings.Join(runners, ", "), s.runner), Command: text.JoinCommand(s.argv), ExitCode: o.ExitCode, Passed: o.Passed, Failed: o.Failed,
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

// Status is one of the states of a run.
func (r *Run) Status() string {
	switch {
	case r.TimedOut:
		return TimedOut
	case r.TestsRun() == 0:
		return NoneRan
	case r.ExitCode != 0 || r.Failed > 0 || r.Stopped || r.Doubt != "":
		return Failed
	}
	return Passed
}

// Conclude words a run in the folder dir, and keeps its failures for Summarize.
func (t *Tester) Conclude(req Request, dir string, run *Run) (*Result, error) {
	r := &Result{
		RunID: "run_" + state.NewID(), Status: run.Status(), Success: run.Status() == Passed, Workspace: cmp.Or(req.Workspace, dir),
		Passed: run.Passed, Failed: len(run.Failures), Skipped: run.Skipped, Structured: run.Structured,
		DurationMs: run.DurationMs, TimedOut: run.TimedOut, Limit: run.Limit, RefusedHosts: run.RefusedHosts, Hints: run.Hints,
	}
	var runners, commands []string
	code := 0
	for _, s := range run.suites {
		runners, commands, code = append(runners, s.Runner), append(commands, s.Command), cmp.Or(code, s.ExitCode)
	}
	r.Runner, r.Command, r.ExitCode = strings.Join(slices.Compact(runners), ", "), strings.Join(slices.Compact(commands), "; "), new(run.ExitCode)
	if len(run.suites) > 1 || run.suites[0].Dir != "." {
		r.Suites = run.suites
	}
	switch {
	case r.TimedOut:
		r.ExitCode, r.Hints = nil, append(r.Hints, "TEST_TIMEOUT_MS (tests.timeout_ms) gives a run more time.")
	case r.Status == NoneRan:
		r.ExitCode, r.Warnings = &code, []string{"no test is known to have run, so this is no success, whatever the exit code"}
	case run.Stopped:
		r.Warnings = []string{"the run ended early, so some tests did not run"}
	}
	if run.Doubt != "" {
		r.Warnings = append(r.Warnings, run.Doubt)
	}
	groups := Groups(run.Failures)
	r.Groups = groups[:min(len(groups), inlineGroups)]
	r.MoreGroups = len(groups) - len(r.Groups)
	t.quote(r, run.Printed)
	return r, t.save(r.RunID, saved{Dir: dir, Workspace: r.Workspace, Status: r.Status, Failures: run.Failures})
}

// Judged adds the verdict that the run was, on a change. It is no success unless that is a pass.
func (r *Result) Judged(v change.Verdict) {
	if r.Verdict = &v; r.Success && !v.OK {
		r.Success, r.Status = false, Failed
	}
}

// quote gives little of the output where the counts and the groups tell the rest.
func (t *Tester) quote(r *Result, printed string) {
	size := 4000
	if r.Success || len(r.Groups) > 0 && !r.TimedOut {
		size = 500
	}
	printed = strings.TrimSpace(printed)
	if r.OutputTail = printed; len(printed) > size {
		whole := t.outputs.NewCapture(size)
		_, _ = whole.Write([]byte(printed)) // it never fails
		_, r.OutputID = whole.Close()
		r.OutputTail = "…" + text.Tail(printed, size-len("…"))
	}
}
