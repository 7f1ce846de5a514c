// Package testrun runs a project's tests in a container, and tells which failed and why.
package testrun

import (
	"cmp"
	"strconv"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/stacktrace"
)

// Report is what a runner said of its tests.
type Report struct {
	Passed, Failed, Skipped int
	Cases                   []Case // the tests that it named
	Failures                []Failure
	Stopped                 bool   // it ended before all its tests had run
	Rough                   bool   // Passed counts some packages as one test each
	Doubt                   string // why Failures may not be all of them, or ""

	seen    map[ID]int
	parents map[ID]bool // tests that count only by those within them
}

// ID names a test from one run to the next. Several tests may share one.
type ID struct {
	Group string // its package, class or file, where the runner names one
	Name  string
}

func (id ID) String() string { return strings.TrimSpace(id.Group + " " + id.Name) }

// Case is one test's outcome.
type Case struct {
	ID
	Outcome Outcome
}

// Outcome is how a test ended.
type Outcome uint8

// The outcomes.
const (
	CasePassed Outcome = iota
	CaseFailed
	CaseSkipped
)

// Failure is a test that failed, a suite that could not run, or a compiler's or linter's complaint.
type Failure struct {
	Test    string             `json:"test_name"`
	File    string             `json:"file"`
	Line    int                `json:"line,omitempty"`
	Message string             `json:"message"`
	Frames  []stacktrace.Frame `json:"top_frames"`
	Sources []string           `json:"likely_source_files"`
	Hint    string             `json:"source_hint"`       // whence Sources came: stack, naming or none
	Suite   string             `json:"suite,omitempty"`   // the package, class or file, where the runner names one
	NotRun  bool               `json:"not_run,omitempty"` // it did not compile or load
	Linted  bool               `json:"-"`                 // it is a complaint about a line, and no test
	ID      ID                 `json:"-"`

	nth         int  // among the tests of its ID
	parts       int  // how many of its subtests failed, where they are not tests of their own
	besideTests bool // a hook or the runner raised it
}

// IsTest reports whether a test ran and failed.
func (f Failure) IsTest() bool { return !f.NotRun && !f.Linted && f.ID.Name != "" }

const (
	maxNameBytes    = 300
	maxMessageBytes = 800
	maxTraceBytes   = 64 << 10
)

// fail adds a failure, with the frames that were printed for it and, if it has none, the message.
func (r *Report) fail(f Failure, printed string) {
	if f.ID == (ID{}) && !f.Linted {
		f.ID = ID{cmp.Or(f.Suite, f.File), f.Test}
	}
	if f.IsTest() {
		f.nth = r.note(f.ID, CaseFailed)
	}
	printed = text.StripEscapes(text.Head(printed, maxTraceBytes))
	f.Test = text.Shorten(strings.TrimSpace(f.Test), maxNameBytes)
	f.Message = text.Shorten(cmp.Or(strings.TrimSpace(text.StripEscapes(f.Message)), messageIn(printed), "it failed with no message"), maxMessageBytes)
	f.Frames = stacktrace.Parse(printed)
	r.Failed, r.Failures = r.Failed+1, append(r.Failures, f)
}

func (r *Report) pass(id ID) {
	r.Passed++
	r.note(id, CasePassed)
}

func (r *Report) skip(id ID) {
	r.Skipped++
	r.note(id, CaseSkipped)
}

// note returns how many tests of that ID came before.
func (r *Report) note(id ID, outcome Outcome) int {
	if r.seen == nil {
		r.seen = map[ID]int{}
	}
	r.Cases = append(r.Cases, Case{id, outcome})
	r.seen[id]++
	return r.seen[id] - 1
}

func (r *Report) noteParent(id ID) {
	if r.parents == nil {
		r.parents = map[ID]bool{}
	}
	r.parents[id] = true
}

// holdAgainst compares the failures that were found with a runner's own total.
func (r *Report) holdAgainst(runner string, total int) {
	if total != r.Failed {
		r.doubt("%s counts %s, and what it printed names %d", runner, text.Count(total, "failure"), r.Failed)
	}
}

func (r *Report) add(other Report) {
	r.Passed, r.Failed, r.Skipped = r.Passed+other.Passed, r.Failed+other.Failed, r.Skipped+other.Skipped
	r.Cases, r.Failures = append(r.Cases, other.Cases...), append(r.Failures, other.Failures...)
	r.Stopped, r.Rough, r.Doubt = r.Stopped || other.Stopped, r.Rough || other.Rough, cmp.Or(r.Doubt, other.Doubt)
	for id := range other.parents {
		r.noteParent(id)
	}
}

// TestsFailed counts the failures that are tests.
func (r Report) TestsFailed() (n int) {
	for _, f := range r.Failures {
		if f.IsTest() {
			n++
		}
	}
	return n
}

// TestsRun counts the tests that passed or failed.
func (r Report) TestsRun() int { return r.Passed + r.TestsFailed() }

// NamesAll reports whether Cases has the tests that passed, too.
func (r Report) NamesAll() bool { return !r.Rough && len(r.Cases) >= r.TestsRun() }

func (r Report) empty() bool { return r.Passed+r.Failed+r.Skipped == 0 }

var (
	traceStart  = lazy.Compile(`^(at |❯ |>? ?\d+ ?\||goroutine \d+ \[|stack backtrace:|note: run with|⎯)`)
	placePrefix = lazy.Compile(`^\S+\.\w+:\d+(:\d+)?:( |$)|^Error Trace:.*|^thread '.* panicked at .*:\d+:$|^# \S+( \[\S+\])?$`)
)

// messageIn returns the words that come before a trace or a listing of the code.
func messageIn(printed string) string {
	var lines []string
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		if traceStart.MatchString(line) && len(lines) > 0 || len(lines) == 20 {
			break
		}
		if line = placePrefix.ReplaceAllString(line, ""); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func number(digits string) int {
	n, _ := strconv.Atoi(text.Head(digits, 9)) // none is 0
	return n
}
