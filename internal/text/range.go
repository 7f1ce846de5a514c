package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"understudy/internal/text/lazy"
)

// Range is some lines of a file, counted from 1. The zero Range is all of them.
type Range struct{ First, Last int }

var rangeSuffix = lazy.Compile(`(?s)^(.+):(\d{1,9})(?:-(\d{1,9}))?$`)

// CutRange parts PATH:FIRST-LAST, or PATH:LINE. Any other name comes back whole.
func CutRange(name string) (path string, lines Range, err error) {
	m := rangeSuffix.FindStringSubmatch(name)
	if m == nil {
		return name, Range{}, nil
	}
	lines.First, _ = strconv.Atoi(m[2]) // they are digits
	lines.Last, _ = strconv.Atoi(cmp.Or(m[3], m[2]))
	if lines.First < 1 || lines.Last < lines.First {
		return "", Range{}, fmt.Errorf("%s is no range: lines count from 1, and the first comes before the last", name)
	}
	return m[1], lines, nil
}

// IsAll reports whether r is the zero Range.
func (r Range) IsAll() bool { return r == Range{} }

// Holds reports whether a line is in r.
func (r Range) Holds(line int) bool { return r.Overlaps(Range{line, line}) }

// Overlaps reports whether r has one of other's lines.
func (r Range) Overlaps(other Range) bool {
	return r.IsAll() || other.IsAll() || r.First <= other.Last && other.First <= r.Last
}

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// Of writes a path with the range, as CutRange reads it.
func (r Range) Of(path string) string {
	if r.IsAll() {
		return path
	}
	return path + ":" + r.String()
}

// Excerpt is a text in three parts, of which the middle is a Range.
type Excerpt struct{ Before, Text, After string }

// With returns the whole text, with other lines in the middle.
func (e Excerpt) With(lines string) string { return e.Before + lines + e.After }

// Cut parts the content of the file of that name. It refuses a range past the end.
func (r Range) Cut(name, content string) (Excerpt, error) {
	if r.IsAll() {
		return Excerpt{Text: content}, nil
	}
	lines := Lines(content)
	if r.Last > len(lines) {
		return Excerpt{}, fmt.Errorf("%s is past the end: the file has %s", r.Of(name), Count(len(lines), "line"))
	}
	return Excerpt{
		Before: strings.Join(lines[:r.First-1], ""),
		Text:   strings.Join(lines[r.First-1:r.Last], ""),
		After:  strings.Join(lines[r.Last:], ""),
	}, nil
}
