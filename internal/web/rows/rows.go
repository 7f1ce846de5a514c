// Package rows turns two versions of a file into the rows that the page shows: numbered, coloured, and with changed words marked.
package rows

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"understudy/internal/change/diff"
	"understudy/internal/text/align"
)

// File is the hunks of one file.
type File struct {
	Hunks []Hunk `json:"hunks"`
	Lines int    `json:"lines"` // of the new version
}

// Hunk is some rows, and how many lines of each version lie before them.
type Hunk struct {
	Key       string `json:"key"`
	OldBefore int    `json:"old_before"`
	NewBefore int    `json:"new_before"`
	OldLines  int    `json:"old_lines"`
	NewLines  int    `json:"new_lines"`
	Rows      []Row  `json:"rows"`
}

// Row is one line. It has a number in each version that has it.
type Row struct {
	Old     int    `json:"old,omitempty"`
	New     int    `json:"new,omitempty"`
	Spans   []Span `json:"spans"`
	Unended bool   `json:"unended,omitempty"` // no newline follows it
}

// Span is some text of one colour. A byte that is not UTF-8 stands in it as the character U+10FF00 plus that byte.
type Span struct {
	Text    string `json:"t"`
	Colour  string `json:"c,omitempty"`
	Changed bool   `json:"w,omitempty"`
}

const rawBytes = 0x10ff00

// Of returns the hunks that make now of old. The name tells the language.
func Of(name string, old, now []byte) File {
	brush := newBrush(name)
	hidesCR := endsAllInCRLF(old) && endsAllInCRLF(now)
	before, after := newVersion(old, brush, hidesCR), newVersion(now, brush, hidesCR)
	f := File{Hunks: []Hunk{}, Lines: countLines(now)}
	for h := range diff.Hunks(old, now, diff.Context) {
		oldLines, newLines := before.lines(h.Old), after.lines(h.New)
		hunk := Hunk{Key: h.Key(), OldBefore: h.Old.Line, NewBefore: h.New.Line, OldLines: h.Old.Lines, NewLines: h.New.Lines}
		o, n := 0, 0
		addContext := func(upTo int) {
			for ; n < upTo; o, n = o+1, n+1 {
				hunk.Rows = append(hunk.Rows, newLines[n].row(h.Old.Line+o+1, h.New.Line+n+1))
			}
		}
		for _, run := range h.Runs() {
			addContext(run.New.Line - h.New.Line)
			removed, added := oldLines[o:o+run.Old.Lines], newLines[n:n+run.New.Lines]
			markWords(removed, added)
			for _, l := range removed {
				o++
				hunk.Rows = append(hunk.Rows, l.row(h.Old.Line+o, 0))
			}
			for _, l := range added {
				n++
				hunk.Rows = append(hunk.Rows, l.row(0, h.New.Line+n))
			}
		}
		addContext(len(newLines))
		f.Hunks = append(f.Hunks, hunk)
	}
	return f
}

// Between returns the lines of a version from first to last, or as many as it has, with their numbers as New.
func Between(name string, content []byte, first, last int) []Row {
	var span align.Span
	number := 0
	for l := range bytes.Lines(content) {
		if number++; number < first {
			span.From += len(l)
		}
		if number <= last {
			span.To += len(l)
		}
	}
	found := []Row{}
	for i, l := range newVersion(content, newBrush(name), endsAllInCRLF(content)).lines(span) {
		found = append(found, l.row(0, first+i))
	}
	return found
}

func endsAllInCRLF(content []byte) bool {
	return bytes.Count(content, []byte("\n")) == bytes.Count(content, []byte("\r\n"))
}

func countLines(content []byte) (n int) {
	for range bytes.Lines(content) {
		n++
	}
	return n
}

// version is one side of a diff.
type version struct {
	content []byte
	brush   *brush
	colours []colour // of each byte, if the whole is small enough to be coloured at once
	hidesCR bool
}

// maxColouredAtOnce is the size past which each hunk is coloured by itself, and so may start wrong inside a comment.
const maxColouredAtOnce = 96 << 10

func newVersion(content []byte, b *brush, hidesCR bool) version {
	v := version{content: content, brush: b, hidesCR: hidesCR}
	if len(content) <= maxColouredAtOnce {
		v.colours = b.paint(content)
	}
	return v
}

// line has a colour and a mark for each byte of its text.
type line struct {
	text    string
	colours []colour
	changed []bool // nil: none is
	unended bool
}

func (v version) lines(of align.Span) (lines []line) {
	content := v.content[of.From:of.To]
	var colours []colour
	if v.colours != nil {
		colours = v.colours[of.From:of.To]
	} else {
		colours = v.brush.paint(content)
	}
	for whole := range strings.Lines(string(content)) {
		text, isEnded := strings.CutSuffix(whole, "\n")
		if isEnded && v.hidesCR {
			text = strings.TrimSuffix(text, "\r")
		}
		lines = append(lines, line{text: text, colours: colours[:len(text)], unended: !isEnded})
		colours = colours[len(whole):]
	}
	return lines
}

func (l line) row(old, now int) Row {
	row := Row{Old: old, New: now, Spans: []Span{}, Unended: l.unended}
	isChanged := func(at int) bool { return l.changed != nil && l.changed[at] }
	var text strings.Builder
	for at := 0; at < len(l.text); {
		from := at
		for at < len(l.text) && l.colours[at] == l.colours[from] && isChanged(at) == isChanged(from) {
			r, size := utf8.DecodeRuneInString(l.text[at:])
			if r == utf8.RuneError && size == 1 {
				r = rawBytes + rune(l.text[at])
			}
			text.WriteRune(r)
			at += size
		}
		row.Spans = append(row.Spans, Span{Text: text.String(), Colour: l.colours[from].class(), Changed: isChanged(from)})
		text.Reset()
	}
	return row
}
