package direct

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/project/testrun"
	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/stacktrace"
)

// clue is what one failed test says.
type clue struct {
	test    string
	message string
	frames  []place // in the project's own code
	sources []string
	quote
}

// quote is a test's lines. They may be none.
type quote struct {
	setting   []string
	statement []string // that failed
	rest      []string
}

// place is a line of a source, counted from 1.
type place struct {
	*Source
	line int
}

const maxClues = 5

// clues takes a failure that no runner reported for one test.
func (f *Failure) clues(sources []*Source) (clues []clue) {
	if f == nil {
		return nil
	}
	tests := f.Tests
	if len(tests) == 0 {
		tests = []testrun.Failure{{Message: strings.TrimSpace(f.Printed), Frames: stacktrace.Parse(f.Printed)}}
	}
	for _, t := range tests[:min(len(tests), maxClues)] {
		c := clue{test: t.Test, message: t.Message, sources: t.Sources}
		for _, frame := range append(slices.Clip(t.Frames), stacktrace.Frame{File: t.File, Line: t.Line}) {
			switch at := (place{sourceFor(sources, frame.File), frame.Line}); {
			case at.Source == nil || frame.Foreign():
			case !at.isInTest():
				c.frames = append(c.frames, at)
			case c.statement == nil:
				c.quote = at.excerpt(t.Test)
			}
		}
		clues = append(clues, c)
	}
	return clues
}

// sourceFor takes a path from any folder.
func sourceFor(sources []*Source, path string) (found *Source) {
	for _, s := range sources {
		if s.Name == path || s.Path == path {
			return s
		} else if found == nil && path != "" && strings.HasSuffix(s.Path, "/"+strings.TrimPrefix(path, "./")) {
			found = s
		}
	}
	return found
}

func (p place) text() string {
	lines := strings.Split(edit.Plain(p.Content), "\n")
	return strings.TrimSpace(lines[min(p.line, len(lines))-1])
}

func (p place) isInTest() bool {
	for _, d := range p.defs() {
		if d.Holds(p.line) && p.isTest(d) {
			return true
		}
	}
	return p.IsTest
}

var testStart = lazy.Compile(`^\s*((async )?def |func |(pub )?(async )?fn |(public )?void |(it|test)(\.\w+)?\()`)

const maxTestLines = 80

// excerpt returns the lines of a test. Where the line is not known, all of the test stands for its statement.
func (p place) excerpt(test string) quote {
	lines := strings.Split(edit.Plain(p.Content), "\n")
	at := p.line - 1
	if at < 0 {
		name := identifier.FindAllString(test, -1)
		at = slices.IndexFunc(lines, func(line string) bool {
			return len(name) > 0 && testStart.MatchString(line) && strings.Contains(line, name[len(name)-1])
		})
	}
	if at < 0 || at >= len(lines) {
		return quote{}
	}
	margin := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	end := at + 1
	for end < min(len(lines), at+maxTestLines) && (margin(lines[end]) > margin(lines[at]) || closes.MatchString(lines[end]) && margin(lines[end]) == margin(lines[at])) {
		end++
	}
	start := at
	for start > max(at-maxTestLines, 0) && !testStart.MatchString(lines[start]) {
		start--
	}
	last := end
	for last < len(lines) && (strings.TrimSpace(lines[last]) == "" || margin(lines[last]) > margin(lines[start])) {
		last++
	}
	return quote{lines[start:at], lines[at:end], lines[end:last]}
}

var closes = lazy.Compile(`^\s*[)\]}]`)

// These are in bytes. A small model reads slowly, and is led astray by much.
const (
	maxSetting   = 700
	maxStatement = 400
	maxMessage   = 500
	maxOther     = 160
)

// Describe words a failure for a model. It quotes the test, unless its file is among those shown.
func (f *Failure) Describe(sources []*Source, quotesTest bool) string {
	if f.Reason != "" {
		return "The check does not pass: " + f.Reason + "\n"
	}
	clues := f.clues(sources)
	first := clues[0]
	var b strings.Builder
	switch {
	case first.statement != nil && quotesTest && first.inWords() != "":
		fmt.Fprintf(&b, "This test is right, and must pass:\n%s\n", text.Fenced(first.code()+first.codeAfter()))
	case first.statement != nil && quotesTest:
		fmt.Fprintf(&b, "This test is right, and the code fails its last statement:\n%s\n", text.Fenced(first.code()))
	case first.inWords() != "":
	case first.statement != nil:
		fmt.Fprintf(&b, "This fails:\n%s\n", text.Fenced(text.Head(strings.TrimSpace(strings.Join(first.statement, "\n")), maxStatement)))
	default:
		fmt.Fprintf(&b, "%s fails:\n", cmp.Or(first.test, "The check"))
	}
	message := text.Head(first.message, maxMessage)
	if len(f.Tests) == 0 {
		message = text.Tail(first.message, maxMessage)
	}
	fmt.Fprintf(&b, "%s\n", cmp.Or(first.inWords(), text.Fenced(message)))
	if len(first.frames) > 0 && first.frames[0].line > 0 && quotesTest {
		fmt.Fprintf(&b, "It stops at the line `%s`.\n", text.Shorten(first.frames[0].text(), maxOther))
	}
	for _, other := range clues[1:min(len(clues), 3)] {
		if other.message == first.message {
			continue
		}
		fmt.Fprintf(&b, "%s fails too: %s\n", other.test, text.Shorten(text.OneLine(other.message), maxOther))
	}
	return b.String()
}

// These match an assertion of equality, and how pytest and unittest report one that failed. The groups are the two sides.
var (
	asserted = lazy.Compile(`^(?:assert (.+?) (?:==|is) (.+?)(?:, *f?["'].*)?|self\.assertEqual\((.+\)), (.+)\))$`)
	reported = lazy.Compile(`(?m)^(?:AssertionError: )?(?:assert (.+?) (?:==|is) (.+)|(?:\w+ differ: )?(.+) != (.+))$`)
)

// inWords says what a call gave and what it should have, or nothing if it cannot tell.
// A small model takes a runner's "assert 3 == 4" for a mistake in the test.
func (c clue) inWords() string {
	statement := asserted.FindStringSubmatch(text.Squeezed(strings.Join(c.statement, " ")))
	values := reported.FindStringSubmatch(c.message)
	if statement == nil || values == nil {
		return ""
	}
	call, got, want := statement[1]+statement[3], values[1]+values[3], values[2]+values[4]
	if !strings.HasSuffix(call, ")") || len(call) > maxStatement || strings.Contains(got+want, "...") {
		return ""
	}
	return fmt.Sprintf("`%s` returns `%s`, but must return `%s`.", call, text.Shorten(got, maxOther), text.Shorten(want, maxOther))
}

// code leaves out the middle of a long test.
func (c clue) code() string {
	setting := c.setting
	for len(setting) > 2 && len(strings.Join(setting, "\n")) > maxSetting {
		setting = slices.Concat(setting[:1], []string{"    ..."}, setting[3:])
	}
	return strings.TrimLeft(strings.Join(setting, "\n")+"\n"+text.Head(strings.Join(c.statement, "\n"), maxStatement), "\n")
}

// codeAfter returns the rest of a short test. It shows what else the code must do.
func (c clue) codeAfter() string {
	rest := strings.TrimRight("\n"+strings.Join(c.rest, "\n"), " \t\n")
	if len(c.code())+len(rest) > maxSetting {
		return ""
	}
	return rest
}
