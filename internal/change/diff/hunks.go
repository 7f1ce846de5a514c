// Package diff works on the lines of one file's versions: it makes their hunks, takes some of those, and merges.
package diff

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// Context is the usual number of lines that a hunk shows around its edits.
const Context = 3

// Hunk is some edits that lie near each other.
type Hunk struct {
	Old, New align.Span // with the context

	old, now []byte
	edits    []align.Edit
}

// Hunks yields those of the patch that makes now of old.
func Hunks(old, now []byte, context int) iter.Seq[Hunk] {
	return func(yield func(Hunk) bool) {
		var near []align.Edit
		for e := range align.Texts(old, now, '\n') {
			if len(near) > 0 && e.Old.Line-near[len(near)-1].Old.End() > 2*context {
				if !yield(newHunk(old, now, near, context, context)) {
					return
				}
				near = nil
			}
			near = append(near, e)
		}
		if len(near) > 0 {
			yield(newHunk(old, now, near, context, context))
		}
	}
}

// newHunk takes up to so many lines before the edits and after them, which both versions must share.
func newHunk(old, now []byte, edits []align.Edit, before, after int) Hunk {
	first, last := edits[0], edits[len(edits)-1]
	around := func(content []byte, first, last align.Span) align.Span {
		s := align.Span{Line: first.Line, Lines: last.End() - first.Line, From: first.From, To: last.To}
		for n := 0; n < before && s.From > 0; n++ {
			s.From = bytes.LastIndexByte(content[:s.From-1], '\n') + 1
			s.Line, s.Lines = s.Line-1, s.Lines+1
		}
		for n := 0; n < after && s.To < len(content); n++ {
			line, end, _ := bytes.Cut(content[s.To:], []byte{'\n'})
			s.To, s.Lines = max(s.To+len(line), len(content)-len(end)), s.Lines+1
		}
		return s
	}
	return Hunk{around(old, first.Old, last.Old), around(now, first.New, last.New), old, now, edits}
}

// Runs returns the hunk's runs of changed lines.
func (h Hunk) Runs() []align.Edit { return h.edits }

// Key tells a hunk from the others of its file. It holds when some of those are committed.
func (h Hunk) Key() string { return strconv.Itoa(h.edits[0].New.Line) }

// Split returns a hunk for each run of changed lines. Those next to each other share their context.
func (h Hunk) Split() (parts []Hunk) {
	for i, e := range h.edits {
		from, to := h.Old.Line, h.Old.End()
		if i > 0 {
			from = h.edits[i-1].Old.End()
		}
		if i+1 < len(h.edits) {
			to = h.edits[i+1].Old.Line
		}
		parts = append(parts, newHunk(h.old, h.now, h.edits[i:i+1], e.Old.Line-from, to-e.Old.End()))
	}
	return parts
}

// Edits reports whether the hunk changes one of some lines of the new version. A deletion counts for the lines on both its sides.
func (h Hunk) Edits(lines text.Range) bool {
	return slices.ContainsFunc(h.edits, func(e align.Edit) bool {
		if e.New.Lines == 0 {
			return lines.Overlaps(text.Range{First: max(e.New.Line, 1), Last: e.New.Line + 1})
		}
		return lines.Overlaps(text.Range{First: e.New.Line + 1, Last: e.New.End()})
	})
}

// Write writes the hunk as a patch has it. The writer keeps any error.
func (h Hunk) Write(w *bufio.Writer) {
	fmt.Fprintf(w, "@@ -%s +%s @@\n", rangeOf(h.Old), rangeOf(h.New))
	done := h.Old.From
	for _, e := range h.edits {
		writeLines(w, ' ', h.old[done:e.Old.From])
		writeLines(w, '-', h.old[e.Old.From:e.Old.To])
		writeLines(w, '+', h.now[e.New.From:e.New.To])
		done = e.Old.To
	}
	writeLines(w, ' ', h.old[done:h.Old.To])
}

func rangeOf(s align.Span) string {
	switch s.Lines {
	case 0:
		return fmt.Sprintf("%d,0", s.Line)
	case 1:
		return strconv.Itoa(s.Line + 1)
	}
	return fmt.Sprintf("%d,%d", s.Line+1, s.Lines)
}

const noLastNewline = "\\ No newline at end of file\n"

func writeLines(w *bufio.Writer, sign byte, lines []byte) {
	for line := range bytes.Lines(lines) {
		_ = w.WriteByte(sign)
		if _, _ = w.Write(line); line[len(line)-1] != '\n' {
			_, _ = w.WriteString("\n" + noLastNewline)
		}
	}
}

// Count returns the lines that the patch from old to now adds and removes.
func Count(old, now []byte) (added, removed int) {
	for e := range align.Texts(old, now, '\n') {
		added, removed = added+e.New.Lines, removed+e.Old.Lines
	}
	return added, removed
}
