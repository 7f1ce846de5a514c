// Package strength tells how much a passing check says of a change. It takes back each hunk and alters
// each changed line, one at a time, and names the lines where the check still passes.
package strength

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// File is one that changed. Its content is nil on a side that lacks it.
type File struct {
	Path     string
	Was, Now []byte
}

// Weighs reports whether a file is source code, and no test.
func Weighs(name string) bool {
	isScript := path.Ext(name) == ".sh" || path.Ext(name) == ".bash"
	return (policy.IsSource(name) || isScript) && testfile.RoleOf(name) == testfile.Code
}

// Version is the change with one file altered.
type Version struct {
	Path    string
	Content []byte        // nil: there is no such file
	Timeout time.Duration // a check that takes longer has noticed
}

// Probe is a check that passes on the change.
type Probe struct {
	TookMs int64
	// Run runs it in a fresh container.
	Run func(context.Context, Version) (*testrun.Observed, error)
}

// Line is a changed line, or several, as the change numbers them. A file that it deletes has the line 0.
type Line struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line,omitempty"`
	Why     string `json:"why"`
}

// Measured is the outcome. Its zero value stands for no measurement, and adds nothing to JSON.
type Measured struct {
	Unproven []Line  `json:"unproven,omitzero"` // the check still passes with these taken back or altered
	Strength *Counts `json:"strength,omitempty"`
}

// Counts are of the altered versions that were run.
type Counts struct {
	Caught      int    `json:"caught"`
	Passed      int    `json:"passed"`
	NotCompiled int    `json:"not_compiled,omitempty"` // these prove nothing
	Unreached   []Line `json:"unreached,omitempty"`    // nothing, or not all, is known of these
}

type outcome int

const (
	untried outcome = iota
	caught
	passed
	notCompiled
	needless // its line is known to be unproven
)

var errBudget = errors.New("the time ran out")

// Measure takes at most budget. tell may be nil.
func Measure(ctx context.Context, files []File, checks []Probe, budget time.Duration, tell func(string)) (Measured, error) {
	var hunks []*hunk
	for _, f := range files {
		hunks = append(hunks, hunksOf(f)...)
	}
	within, cancel := context.WithTimeoutCause(ctx, budget, errBudget)
	defer cancel()
	for _, a := range inOrder(hunks) {
		if a.hunk.isUnproven(a.line) {
			a.outcome = needless
			continue
		}
		if tell != nil {
			tell(fmt.Sprintf("checking %s:%d, %s", a.hunk.file.Path, a.line, a.how))
		}
		var err error
		if a.outcome, err = try(within, a, checks); errors.Is(context.Cause(within), errBudget) {
			a.outcome = untried
			break
		} else if err != nil {
			return Measured{}, err
		}
	}
	return tally(hunks), nil
}

// inOrder has the hunks first, and then each line's first alteration before any line's second.
func inOrder(hunks []*hunk) (all []*alteration) {
	for _, h := range hunks {
		all = append(all, h.alterations...)
	}
	slices.SortStableFunc(all, func(a, b *alteration) int { return a.round - b.round })
	return all
}

// An altered version may loop for ever. It gets this long, and some times as long as the change took.
const (
	leastTime = 20 * time.Second
	slowdown  = 4
)

func try(ctx context.Context, a *alteration, checks []Probe) (outcome, error) {
	result, content := passed, a.content()
	for _, check := range checks {
		timeout := leastTime + slowdown*time.Duration(check.TookMs)*time.Millisecond
		ran, err := check.Run(ctx, Version{a.hunk.file.Path, content, timeout})
		switch {
		case err != nil:
			return untried, err
		case ran.OK() && ran.TestsFailed() == 0:
		case didNotCompile(ran):
			result = notCompiled
		default:
			return caught, nil
		}
	}
	return result, nil
}

var (
	syntaxError  = lazy.Compile(`\b(SyntaxError|IndentationError|TabError)\b|(?i:\bsyntax error\b)`)
	compileError = lazy.Compile(`\[(build|setup) failed\]|\bcould not compile\b|COMPILATION ERROR|Compilation failed|\berror TS\d+|` +
		`(?m)^\S+\.(c|cc|cpp|h|hpp|java|kt|swift):\d+(:\d+)?: (fatal )?error:|^\S+\.go:\d+:\d+: `)
)

// didNotCompile also holds of code that does not load, or that only a linter refuses.
func didNotCompile(ran *testrun.Observed) bool {
	if ran.TimedOut {
		return false
	}
	ranATest := slices.ContainsFunc(ran.Failures, func(f testrun.Failure) bool { return f.IsTest() && !syntaxError.MatchString(f.Message) })
	isRefused := slices.ContainsFunc(ran.Failures, func(f testrun.Failure) bool { return f.NotRun || f.Linted })
	if len(ran.Runners) == 0 && ran.TestsFailed() == 0 { // a script's own "FILE:LINE: expected 3" is no compiler's
		isRefused = false
	}
	return !ranATest && (isRefused || syntaxError.MatchString(ran.Printed) || compileError.MatchString(ran.Printed))
}

func tally(hunks []*hunk) Measured {
	m := Measured{Unproven: []Line{}, Strength: &Counts{}}
	for _, h := range hunks {
		counts := map[outcome]int{}
		for _, a := range h.alterations {
			if counts[a.outcome]++; a.outcome != passed {
				continue
			}
			at := Line{Path: h.file.Path, Line: a.line}
			if a.round == 0 {
				at = h.place()
			}
			at.Why = "the check still passes " + a.how
			m.Unproven = append(m.Unproven, at)
		}
		m.Strength.Caught += counts[caught]
		m.Strength.Passed += counts[passed]
		m.Strength.NotCompiled += counts[notCompiled]
		if at := h.place(); !h.isTakenBackFreely() {
			if at.Why = h.whyUnreached(counts); at.Why != "" {
				m.Strength.Unreached = append(m.Strength.Unreached, at)
			}
		}
	}
	slices.SortStableFunc(m.Unproven, func(a, b Line) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	return m
}

func (h *hunk) whyUnreached(counts map[outcome]int) string {
	switch {
	case counts[untried] > 0:
		return fmt.Sprintf("%v, with %d of %d versions left", errBudget, counts[untried], len(h.alterations))
	case counts[caught]+counts[passed] == 0:
		return "no altered version compiles"
	}
	return h.unaltered
}

// String is for people.
func (l Line) String() string {
	switch {
	case l.Line == 0:
		return l.Path + ": " + l.Why
	case l.EndLine > 0:
		return fmt.Sprintf("%s:%d-%d: %s", l.Path, l.Line, l.EndLine, l.Why)
	}
	return fmt.Sprintf("%s:%d: %s", l.Path, l.Line, l.Why)
}

// Lines tells a person the outcome, if there is one.
func (m Measured) Lines() (lines []string) {
	c := m.Strength
	if c == nil {
		return nil
	}
	for _, l := range m.Unproven {
		lines = append(lines, "unproven: "+l.String())
	}
	for _, l := range c.Unreached {
		lines = append(lines, "not reached: "+l.String())
	}
	if c.Caught+c.Passed+len(c.Unreached) == 0 {
		return append(lines, "strength: the change has no line of source code to alter")
	}
	return append(lines, fmt.Sprintf("strength: the check caught %d of %d altered versions; %d more did not compile", c.Caught, c.Caught+c.Passed, c.NotCompiled))
}
