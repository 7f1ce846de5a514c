package testrun

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
	"understudy/internal/text/stacktrace"
)

var (
	complaint     = lazy.Compile(`^([\pL./_][^\s:]*):(\d+):(?:\d+:)?(.*)`)
	notAComplaint = lazy.Compile(`^(at |File "|❯ )|: (note|help): `)
)

// besides returns what compilers and linters said in the text that r was read from. r must not be located yet.
func (r Report) besides(printed string) Report {
	if r.empty() {
		return complaints(printed)
	}
	told := map[string]bool{}
	for _, f := range r.Failures {
		for _, frame := range append(slices.Clip(f.Frames), stacktrace.Frame{File: f.File, Line: f.Line}) {
			told[fmt.Sprint(path.Base(frame.File), ":", frame.Line)] = true
		}
	}
	var rest strings.Builder
	for line := range strings.Lines(printed) {
		if m := complaint.FindStringSubmatch(line); m != nil && !told[path.Base(m[1])+":"+m[2]] {
			rest.WriteString(line)
		}
	}
	return complaints(rest.String())
}

// complaints reads the messages of compilers, linters and grep. Rust's and ruff's name their place on a later line.
func complaints(printed string) (r Report) {
	before, seen := "", map[string]bool{}
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		frame, _ := stacktrace.ParseLine(line)
		_, message, _ := strings.Cut(strings.TrimPrefix(line, "[ERROR] "), " ")
		if m := complaint.FindStringSubmatch(line); m != nil {
			frame, message = stacktrace.Frame{File: m[1], Line: number(m[2])}, m[3]
		} else if strings.HasPrefix(line, "--> ") {
			message = before
		}
		if frame.File != "" && message != "" && !frame.Foreign() && !notAComplaint.MatchString(line) && !seen[line+message] {
			seen[line+message] = true
			r.fail(Failure{File: frame.File, Line: frame.Line, Message: message, Linted: true}, line)
		}
		before = line
	}
	return r
}
