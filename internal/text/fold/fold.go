// Package fold makes text shorter with no model: it drops terminal escapes, and counts repeated lines.
package fold

import (
	"fmt"
	"iter"
	"strings"
	"unicode"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Line is a line of a text, without its end.
type Line struct {
	Number int
	Text   string
	// Repeats, if set, makes this a mark that stands for so many more lines like the one before.
	Repeats int
}

// Lines yields a text's lines, numbered as an editor would. Where a progress bar redraws
// a line after a carriage return, each state is a line, and they share the number.
func Lines(s string) iter.Seq[Line] {
	end := string(text.LineEnd(s))
	return func(yield func(Line) bool) {
		if s == "" {
			return
		}
		number := 0
		for line := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r"), end) {
			number++
			for state := range strings.SplitSeq(strings.Trim(line, "\r"), "\r") {
				if !yield(Line{Number: number, Text: state}) {
					return
				}
			}
		}
	}
}

var timestamp = lazy.Compile(`^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?\s`)

// Untimed returns a log's line without its leading timestamp. Any other number may be the one that matters.
func Untimed(line string) string {
	head := line[:min(len(line), 48)]
	if strings.Count(head, ":") < 2 {
		return line
	}
	if rest := line[len(timestamp.FindString(head)):]; strings.ContainsFunc(rest, unicode.IsLetter) {
		return rest
	}
	return line
}

// Exact is the key under which only equal lines are alike.
func Exact(line string) string { return line }

// Runs puts a mark in place of the repeats in each run of lines with one key, where that is shorter.
// A run's last line stays, if it differs from the first.
func Runs(lines iter.Seq[Line], key func(string) string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		var r run
		for line := range lines {
			if k := key(line.Text); r.length == 0 || k != r.key {
				if !r.flush(yield) {
					return
				}
				r = run{key: k, start: r.start[:0]}
			}
			if r.length, r.last = r.length+1, line; r.length <= 3 || r.bytes <= 2*markBytes {
				r.start, r.bytes = append(r.start, line), r.bytes+len(line.Text)+1
			}
		}
		r.flush(yield)
	}
}

const markBytes = 24

type run struct {
	key    string
	start  []Line // all of it, if it is short
	bytes  int    // of start
	last   Line
	length int
}

func (r *run) flush(yield func(Line) bool) bool {
	shown := r.start
	if r.length >= 3 && r.bytes > 2*markBytes {
		mark := Line{Number: r.start[1].Number, Repeats: r.length - 1}
		if r.last.Text == r.start[0].Text {
			mark.Text = fmt.Sprintf("[%d more of this line]", mark.Repeats)
			shown = []Line{r.start[0], mark}
		} else if mark.Repeats--; mark.Repeats > 1 {
			mark.Text = fmt.Sprintf("[%d more, at other times]", mark.Repeats)
			shown = []Line{r.start[0], mark, r.last}
		}
	}
	for _, line := range shown {
		if !yield(line) {
			return false
		}
	}
	return true
}
