package testrun

import (
	"cmp"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// The states of a run. Only the first is a success.
const (
	Passed   = "passed"
	Failed   = "failed"
	TimedOut = "timed_out"
	NoneRan  = "none_ran"
	// NoNewFailures is for a change whose failures the project has too.
	NoNewFailures = "no_new_failures"
)

// Result is the outcome of a run.
type Result struct {
	Success    bool    `json:"success"`
	Status     string  `json:"status"`
	Groups     []Group `json:"groups,omitempty"` // the largest
	MoreGroups int     `json:"more_groups,omitempty"`
	Counts
	RunID      string `json:"run_id"`
	Workspace  string `json:"workspace"`
	Runner     string `json:"runner"`
	Command    string `json:"command"`
	ExitCode   *int   `json:"exit_code"` // nil after a timeout
	DurationMs int64  `json:"duration_ms"`
	TimedOut   bool   `json:"timed_out"`
	Structured bool   `json:"structured_report"` // the counts are not read off text for people

	Suites     []SuiteResult `json:"suites,omitempty"` // where there are several
	OutputTail string        `json:"output_tail"`
	OutputID   string        `json:"output_id,omitempty"` // for get_output

	sandbox.Hindrances
	Warnings []string `json:"warnings,omitempty"`

	// With on: the outcome as a check of that change.
	Verdict *change.Verdict `json:"verdict,omitempty"`

	Cause string `json:"-"` // the groups in words, or else the lines that tell of trouble
}

// Counts is how the tests ended.
type Counts struct {
	Passed      int `json:"passed"`
	Failed      int `json:"failed"`
	Skipped     int `json:"skipped"`
	OldFailures int `json:"old_failures,omitempty"` // with new_only, those that Failed does not count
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

// What a Result has of the failures. Summarize has more.
const (
	inlineGroups      = 3
	inlineTests       = 3
	inlineSampleBytes = 400
)

// Conclude words a run in the folder dir, and keeps some of its failures for Summarize: all, unless the others are old.
func (t *Tester) Conclude(req Request, dir string, run *Run, failures []Failure) (*Result, error) {
	r := &Result{
		RunID: "run_" + state.NewID(), Status: run.Status(), Success: run.Status() == Passed, Workspace: cmp.Or(req.Workspace, dir),
		Counts: Counts{run.Passed, len(failures), run.Skipped, len(run.Failures) - len(failures)}, Structured: run.Structured,
		DurationMs: run.DurationMs, TimedOut: run.TimedOut, Hindrances: run.Hindrances,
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
	case run.TestsRun() == 0:
		r.ExitCode, r.Warnings = &code, []string{"no test is known to have run, so this is no success, whatever the exit code"}
	case len(run.unmatched) > 0:
		r.Warnings = []string{"no test is known to have run for the filter " + text.Some(run.unmatched, 3)}
	case run.Stopped:
		r.Warnings = []string{"the run ended early, so some tests did not run"}
	}
	if run.Doubt != "" {
		r.Warnings = append(r.Warnings, run.Doubt)
	}
	r.takeGroups(Groups(failures))
	if shown := run.Observed; !r.Success && (len(failures) > 0 || r.OldFailures == 0) {
		shown.Failures, shown.Failed = failures, len(failures)
		r.Cause = shown.Cause()
	}
	t.quote(r, strings.TrimSpace(run.Printed))
	return r, t.save(r.RunID, saved{Dir: dir, Workspace: r.Workspace, Status: r.Status, Failures: failures})
}

func (r *Result) takeGroups(groups []Group) {
	for _, g := range groups[:min(len(groups), inlineGroups)] {
		g.Tests, g.Sample = g.Tests[:min(len(g.Tests), inlineTests)], text.Shorten(g.Sample, inlineSampleBytes)
		r.Groups = append(r.Groups, g)
	}
	r.MoreGroups = len(groups) - len(r.Groups)
}

// Judged adds the verdict that the run was, on a change. It is no success unless that is a pass.
func (r *Result) Judged(v change.Verdict) {
	if r.Verdict = &v; r.Success && !v.OK {
		r.Success, r.Status = false, Failed
	}
}

// The most bytes of the output that a Result has.
const (
	toldBytes   = 200 // where the counts and the groups tell the rest
	untoldBytes = 3000
)

func (t *Tester) quote(r *Result, printed string) {
	switch isTold := (r.Success || r.Failed+r.OldFailures > 0) && !r.TimedOut; {
	case isTold && len(printed) > toldBytes:
		r.OutputTail = output.LastLine(printed)
	default:
		r.OutputTail = output.Gist(printed, untoldBytes)
	}
	if r.OutputTail == printed {
		return
	}
	var err error
	if r.OutputID, err = t.outputs.Save(printed); err != nil {
		r.Warnings = append(r.Warnings, "the rest of the output could not be saved: "+err.Error())
	}
}

// Brief is a Result with nothing that is empty, that repeats, or that the caller knows.
type Brief struct {
	Success     bool   `json:"success"`
	Status      string `json:"status,omitempty"` // unless it passed, or failed
	Reason      string `json:"reason,omitempty"` // why the change has no pass, whatever its tests did
	Cause       string `json:"cause,omitempty"`
	Passed      int    `json:"passed"`
	Failed      int    `json:"failed,omitempty"`
	Skipped     int    `json:"skipped,omitempty"`
	OldFailures int    `json:"old_failures,omitempty"`
	RunID       string `json:"run_id,omitempty"` // if there are failures that Cause does not name
	OutputID    string `json:"output_id,omitempty"`
	sandbox.Hindrances
	Warnings []string `json:"warnings,omitempty"`
}

// Brief returns that.
func (r *Result) Brief() Brief {
	b := Brief{
		Success: r.Success, Cause: r.Cause, Passed: r.Passed, Failed: r.Failed, Skipped: r.Skipped, OldFailures: r.OldFailures,
		OutputID: r.OutputID, Hindrances: r.Hindrances, Warnings: r.Warnings,
	}
	if r.Status != Passed && r.Status != Failed {
		b.Status = r.Status
	}
	if r.Verdict != nil {
		b.Reason = cmp.Or(r.Verdict.Reason, r.Verdict.StaleBecause)
	}
	if r.Failed > 1 {
		b.RunID = r.RunID
	}
	return b
}
