package direct

import (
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

var raises = lazy.Compile(`^\s*((\} )?(else |el)?if\b.*)\n\s*(raise|throw|panic)\b`)

// describe points at the condition of a line that raises an error, or a small model would only reword the error.
func (p place) describe() string {
	lines := strings.Split("\n"+edit.Plain(p.Content), "\n")
	at := min(p.line, len(lines)-1)
	if m := raises.FindStringSubmatch(lines[at-1] + "\n" + lines[at]); m != nil {
		return fmt.Sprintf("It wrongly takes the branch `%s`.\n", text.Shorten(m[1], maxOther))
	}
	return fmt.Sprintf("It stops at the line `%s`.\n", text.Shorten(strings.TrimSpace(lines[at]), maxOther))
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
