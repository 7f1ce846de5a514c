// Package proof has what it takes to put a suspicion to the test: where a new test goes and how it
// is run, what a model is told, and what the runs show. It runs nothing itself.
//
// The model writes only what the test does. What the test expects is recorded on the base, since a
// small model can rarely work that out, or keep a whole file free of slips.
package proof

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/stacktrace"
)

// RecordPath is where a Recorder writes, in its container.
const RecordPath = "/tmp/understudy-recorded"

// MaxRecorded is the longest value that a test may expect, in bytes.
const MaxRecorded = 2000

// thrown starts what is recorded of a call that does not return.
const thrown = "throws "

// Test is a file with one.
type Test struct {
	Plan
	Content string
}

// Recorder returns a test that only writes down what a case gives.
func (p Plan) Recorder(c Case) Test {
	return p.test(c, p.language.catching, fmt.Sprintf(p.language.record, literal(RecordPath)))
}

var (
	// misuse is how a call fails that names something which is not there, or is made wrongly.
	misuse  = lazy.Compile(`^(\w+\.)*(Attribute|Import|ModuleNotFound|Name|Reference|Syntax|Type)Error\b`)
	address = lazy.Compile(`\b0x[0-9a-fA-F]{6,}\b|^[\w.$]+@[0-9a-f]{5,8}$`)
)

// Expecting returns the test that a case gives what was recorded, or else says why that proves nothing.
func (p Plan) Expecting(c Case, recorded string) (Test, error) {
	body := p.language.plain
	switch what, throws := strings.CutPrefix(recorded, thrown); {
	case throws && misuse.MatchString(what):
		return Test{}, fmt.Errorf("the call is wrong: it %s", recorded)
	case throws:
		body = p.language.catching
	case address.MatchString(recorded):
		return Test{}, fmt.Errorf("it gives %s, which is no plain value", text.Shorten(recorded, 100))
	}
	return p.test(c, body, fmt.Sprintf(p.language.compare, literal(recorded))), nil
}

// literal is a string in each of the languages, but for a control character in Rust.
func literal(s string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // into memory
	return strings.TrimSpace(b.String())
}

func (p Plan) test(c Case, body, ending string) Test {
	var code strings.Builder
	for line := range strings.Lines(strings.Replace(p.language.frame, "{body}\n", body+ending+"\n", 1)) {
		indent, isSetup := strings.CutSuffix(line, "{setup}\n")
		if !isSetup {
			code.WriteString(strings.NewReplacer("{id}", p.id, "{call}", strings.TrimRight(c.Call, "; \n")).Replace(line))
			continue
		}
		for statement := range strings.Lines(strings.TrimSpace(c.Setup)) {
			code.WriteString(indent + strings.TrimRight(statement, "\n") + "\n")
		}
	}
	return Test{p, p.head + p.imports(code.String()) + "\n" + code.String()}
}

// Request returns how the test is run. check is a command that starts its runner, or nil.
func (t Test) Request(check []string) testrun.Request {
	req := testrun.Request{Filters: []string{t.filter}, Command: check}
	if check == nil && t.namesRunner {
		req.Runner = t.Runner
	}
	if t.Runner == "go" { // a path chooses its whole package
		req.Args = []string{"-run=^TestFinding" + t.id + "$"}
	}
	return req
}

func (t Test) is(id testrun.ID) bool { return strings.Contains(id.Name, t.id) }

// Passes reports whether a run shows that the test ran, and passed.
func (t Test) Passes(run *testrun.Observed) bool {
	return !run.TimedOut && slices.ContainsFunc(run.Cases, func(c testrun.Case) bool { return c.Outcome == testrun.CasePassed && t.is(c.ID) })
}

// differs is in the message of each language's assertion.
const differs = "the base gives"

// Failure returns how the test failed in a run, if that was by its assertion or in one of the changed files.
func (t Test) Failure(run *testrun.Observed, changed []string) (_ testrun.Failure, shows bool) {
	isChanged := func(frame stacktrace.Frame) bool { return slices.Contains(changed, frame.File) }
	for _, f := range run.Failures {
		if !f.IsTest() || !t.is(f.ID) || f.File != t.Path && testfile.IsTest(f.File) {
			continue
		}
		_, now, _ := strings.Cut(f.Message, "got "+thrown)
		if strings.Contains(f.Message, differs) && !misuse.MatchString(now) || slices.ContainsFunc(f.Frames, isChanged) {
			return f, true
		}
	}
	return testrun.Failure{}, false
}
