// Package testrun runs a project's tests in a container, and tells which failed and why.
package testrun

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"understudy/internal/fold"
	"understudy/internal/text"
	"understudy/internal/trace"
)

// Report is what a runner said of its tests.
type Report struct {
	Passed, Failed, Skipped int
	Failures                []Failure
	Stopped                 bool // it ended before all its tests had run
}

// Failure is a test that failed, a suite that could not run, or a compiler's or linter's complaint.
type Failure struct {
	Test    string        `json:"test_name"`
	File    string        `json:"file"`
	Line    int           `json:"line,omitempty"`
	Message string        `json:"message"`
	Frames  []trace.Frame `json:"top_frames"`
	Sources []string      `json:"likely_source_files"`
	Hint    string        `json:"source_hint"`       // whence Sources came: stack, naming or none
	Suite   string        `json:"suite,omitempty"`   // the package, class or file, where the runner names one
	NotRun  bool          `json:"not_run,omitempty"` // it did not compile or load
	Linted  bool          `json:"-"`                 // it is a complaint about a line, and no test
}

const (
	maxNameBytes    = 300
	maxMessageBytes = 800
	maxTraceBytes   = 64 << 10
)

// fail adds a failure, with the frames that were printed for it and, if it has none, the message.
func (r *Report) fail(f Failure, printed string) {
	printed = fold.StripEscapes(text.Head(printed, maxTraceBytes))
	f.Test = text.Shorten(strings.TrimSpace(f.Test), maxNameBytes)
	f.Message = text.Shorten(cmp.Or(strings.TrimSpace(fold.StripEscapes(f.Message)), messageIn(printed), "it failed with no message"), maxMessageBytes)
	f.Frames = trace.Parse(printed)
	r.Failed, r.Failures = r.Failed+1, append(r.Failures, f)
}

func (r *Report) add(other Report) {
	r.Passed, r.Failed, r.Skipped = r.Passed+other.Passed, r.Failed+other.Failed, r.Skipped+other.Skipped
	r.Failures, r.Stopped = append(r.Failures, other.Failures...), r.Stopped || other.Stopped
}

func (r Report) empty() bool { return r.Passed+r.Failed+r.Skipped == 0 }

var (
	traceStart  = regexp.MustCompile(`^(at |❯ |>? ?\d+ ?\||goroutine \d+ \[|stack backtrace:|note: run with|⎯)`)
	placePrefix = regexp.MustCompile(`^\S+\.\w+:\d+(:\d+)?:( |$)|^Error Trace:.*|^thread '.* panicked at .*:\d+:$|^# \S+( \[\S+\])?$`)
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
