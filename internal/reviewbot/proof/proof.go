// Package proof has what it takes to put a suspicion to the test: where a new test goes and how it
// is run, what a model is told, and what the runs show. It runs nothing itself.
package proof

import (
	"errors"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"

	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/markdown"
	"understudy/internal/text/stacktrace"
)

// Test is a file of tests that a model wrote.
type Test struct {
	Plan
	Content string
	names   []string
}

// TestIn takes the first fenced block of a reply that has a test. The error is for the model.
func (p Plan) TestIn(reply string) (*Test, error) {
	source := []byte(edit.Plain(reply))
	for block := range markdown.Of[*ast.FencedCodeBlock](source) {
		t := &Test{Plan: p, Content: p.complete(string(block.Lines().Value(source)))}
		for _, d := range testfile.Definitions(t.Content) {
			t.names = append(t.names, d.Name)
		}
		if len(t.names) > 0 {
			return t, nil
		}
	}
	return nil, errors.New("the reply has no code block with a test")
}

// HasCode reports whether a reply that is still being written has a whole fenced block.
func HasCode(reply string) bool { return strings.Count("\n"+reply, "\n```") >= 2 }

// Request returns how the test is run. check is a command that starts its runner, or nil.
func (t *Test) Request(check []string) testrun.Request {
	req := testrun.Request{Filters: []string{t.filter}, Command: check}
	if check == nil && t.namesRunner {
		req.Runner = t.Runner
	}
	if t.Runner == "go" { // a path chooses its whole package
		req.Args = []string{"-run=^(" + strings.Join(t.names, "|") + ")$"}
	}
	return req
}

func (t *Test) has(id testrun.ID) bool {
	return slices.ContainsFunc(t.names, func(name string) bool { return testfile.IsNamed(id.Name, name) })
}

// Passes reports whether a run shows that the test ran, and that no part of it failed.
func (t *Test) Passes(run *testrun.Observed) bool {
	ended := func(outcome testrun.Outcome) bool {
		return slices.ContainsFunc(run.Cases, func(c testrun.Case) bool { return c.Outcome == outcome && t.has(c.ID) })
	}
	return !run.TimedOut && ended(testrun.CasePassed) && !ended(testrun.CaseFailed)
}

var (
	assertion = lazy.Compile(`(?i)\bassert|\bexpect(ed\b|\()|\bDID NOT RAISE\b|^Failed: `)
	// missing is how a test fails that only names something which the change took away.
	missing = lazy.Compile(`^(\w+\.)*(AttributeError|ImportError|ModuleNotFoundError|NameError|ReferenceError|TypeError)\b`)
	goPanic = lazy.Compile(`(?m)^\s*panic: `)
)

// Failure returns how the test failed in a run, if that was by an assertion or in one of the changed files.
func (t *Test) Failure(run *testrun.Observed, changed []string) (_ testrun.Failure, shows bool) {
	for _, f := range run.Failures {
		if !f.IsTest() || !t.has(f.ID) || f.File != "" && f.File != t.Path && testfile.IsTest(f.File) {
			continue
		}
		isAsserted := assertion.MatchString(f.Message) && !missing.MatchString(f.Message)
		if t.Runner == "go" {
			isAsserted = !goPanic.MatchString(run.Printed)
		}
		isInChanged := slices.ContainsFunc(f.Frames, func(frame stacktrace.Frame) bool { return slices.Contains(changed, frame.File) })
		if isAsserted || isInChanged {
			return f, true
		}
	}
	return testrun.Failure{}, false
}
