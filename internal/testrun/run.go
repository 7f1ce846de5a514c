package testrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/fold"
	"understudy/internal/output"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/text"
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
	Workspace string // what the result calls the project
	Filter    string
	Runner    string   // one of Runners; it wins over Command
	Command   []string // the configured one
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

	Groups     []Group `json:"groups,omitempty"` // the largest
	MoreGroups int     `json:"more_groups,omitempty"`
	OutputTail string  `json:"output_tail"`
	OutputID   string  `json:"output_id,omitempty"` // for get_output

	Limit        policy.Limit `json:"limit,omitempty"`
	RefusedHosts []string     `json:"refused_hosts,omitempty"`
	Hints        []string     `json:"hints,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`

	partial bool // a report that was not read may hold a failure
}

const (
	// MaxOutput is how much of what a run prints is read for failures.
	MaxOutput    = 32 << 20
	inlineGroups = 3
	maxReports   = 5000
)

// Check says why a request cannot be run, with no need of a container.
func (req Request) Check(cfg *config.Config) error {
	if req.Runner != "" && cfg.IsRemote() {
		return errors.New("in remote mode the server chooses the command; leave runner out")
	}
	return cmp.Or(cfg.CommandsOff(), checkFilter(strings.TrimSpace(req.Filter)))
}

// Run runs the tests of a fresh session's folder.
func (t *Tester) Run(ctx context.Context, session *sandbox.Session, req Request) (*Result, error) {
	if err := req.Check(session.Config); err != nil {
		return nil, err
	}
	req.Filter = strings.TrimSpace(req.Filter)
	runner, argv, err := command(ctx, session, req)
	if err != nil {
		return nil, err
	}
	both := output.NewCapture(MaxOutput)
	ran, err := session.Exec(ctx, sandbox.Command{
		Argv: argv, Configured: true, Timeout: config.Seconds(session.Config.Tests.TimeoutMs) / 1000, Stdout: both, Stderr: both,
		Env: []string{"CI=1", "NO_COLOR=1", "RUST_BACKTRACE=1"},
	})
	if err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	result := &Result{
		RunID: "run_" + state.NewID(), Workspace: cmp.Or(req.Workspace, session.Dir), Runner: runner, Command: text.JoinCommand(argv),
		DurationMs: ran.DurationMs, TimedOut: ran.TimedOut, Limit: ran.Limit, RefusedHosts: ran.RefusedHosts, Hints: ran.Hints, Warnings: session.Warnings(),
	}
	printed, _ := both.Close()
	if both.Cut() {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the run printed more than %d MiB, and the middle of that was not read; use a filter", MaxOutput>>20))
	}
	report := result.read(ctx, session, printed)
	if ran.ExitCode == 0 { // they were warnings
		report.Failures = slices.DeleteFunc(report.Failures, func(f Failure) bool { return f.Linted })
	}
	if err := report.Locate(ctx, session); err != nil { // a limit may have ended the container
		report.Relativize(session.Dir)
	}
	if report.Stopped && report.Passed+report.Failed > 0 {
		result.Warnings = append(result.Warnings, "the run ended early, so some tests may not have run")
	}
	if runner == "go" {
		printed = goText(printed)
	}
	result.conclude(report, ran.ExitCode)
	t.quote(result, printed)
	return result, t.save(result.RunID, saved{Dir: session.Dir, Workspace: result.Workspace, Status: result.Status, Failures: report.Failures})
}

func command(ctx context.Context, session *sandbox.Session, req Request) (runner string, argv []string, err error) {
	p, err := openProject(ctx, session)
	if runner, argv = req.Runner, slices.Clone(req.Command); runner == "" && argv != nil {
		runner = runnerOf(argv)
	} else if runner == "" && err == nil {
		runner, err = p.detect(ctx)
	}
	if req.Runner != "" || argv == nil {
		if argv = p.usual(ctx, runner); runner == "" {
			return "", nil, err
		}
	}
	if argv, err = p.filter(ctx, req.Filter).apply(runner, argv); err != nil {
		return "", nil, err
	}
	if runner == "node" {
		argv = p.expanding(argv)
	}
	return runner, argv, session.Put(ctx, reportFile, executor.File, 0, strings.NewReader("")) // its time tells which reports are new
}

// read prefers a report for programs to what was printed.
func (r *Result) read(ctx context.Context, session *sandbox.Session, printed string) (report Report) {
	parse, files := parseJUnit, []string{reportFile}
	switch r.Runner {
	case "go", "node", "cargo":
		files, r.Structured = nil, r.Runner != "cargo"
	case "jest", "vitest":
		parse = parseJest
	case "pytest":
	default:
		found, err := session.Search(ctx, executor.Query{
			Glob: "*.xml", Pattern: "<testsuite", Ignored: true, NewerThan: reportFile, Max: maxReports,
		})
		if files = nil; found.More {
			r.partial, r.Warnings = true, append(r.Warnings, fmt.Sprintf("only the first %d suites' reports were read", maxReports))
		} else if err != nil {
			r.partial, r.Warnings = true, append(r.Warnings, "the reports could not be found: "+err.Error())
		} else if found.Skipped > 0 {
			r.partial, r.Warnings = true, append(r.Warnings, text.Count(found.Skipped, "file")+" that may hold reports were too large to search, or could not be read")
		}
		for _, m := range found.Matches {
			files = append(files, m.Path)
		}
	}
	for _, file := range slices.Compact(files) {
		data, err := session.ReadFile(ctx, file, MaxOutput)
		if err == nil && len(data) > 0 {
			var one Report
			one, err = parse(data)
			report.add(one)
		}
		if err != nil {
			r.partial, r.Warnings = true, append(r.Warnings, fmt.Sprintf("the report %s could not be read: %v", session.Show(file), err))
		}
	}
	if report.empty() {
		return FromText(printed)
	}
	r.Structured = true
	return report
}

func (r *Result) conclude(report Report, exitCode int) {
	r.Passed, r.Failed, r.Skipped, r.ExitCode = report.Passed, len(report.Failures), report.Skipped, &exitCode
	switch {
	case r.TimedOut:
		r.Status, r.ExitCode = TimedOut, nil
		r.Hints = append(r.Hints, "TEST_TIMEOUT_MS (tests.timeout_ms) gives a run more time.")
	case r.Passed == 0 && !slices.ContainsFunc(report.Failures, func(f Failure) bool { return !f.NotRun && !f.Linted }):
		r.Status = NoneRan
		r.Warnings = append(r.Warnings, "no test is known to have run, so this is no success, whatever the exit code")
	case exitCode != 0 || r.Failed > 0 || r.partial:
		r.Status = Failed
	default:
		r.Status, r.Success = Passed, true
	}
	groups := Groups(report.Failures)
	r.Groups = groups[:min(len(groups), inlineGroups)]
	r.MoreGroups = len(groups) - len(r.Groups)
}

// quote gives little of the output where the counts and the groups tell the rest.
func (t *Tester) quote(r *Result, printed string) {
	size := 4000
	if r.Success || len(r.Groups) > 0 && !r.TimedOut {
		size = 500
	}
	printed = strings.TrimSpace(fold.StripEscapes(printed))
	if r.OutputTail = printed; len(printed) > size {
		whole := t.outputs.NewCapture(size)
		_, _ = whole.Write([]byte(printed)) // it never fails
		_, r.OutputID = whole.Close()
		r.OutputTail = "…" + text.Tail(printed, size-len("…"))
	}
}
