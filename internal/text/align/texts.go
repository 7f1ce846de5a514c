package align

import (
	"bytes"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Span is some whole lines of a text.
type Span struct {
	Line, Lines int // the first, counted from 0, and how many
	From, To    int // their bytes
}

// End returns the line after the last.
func (s Span) End() int { return s.Line + s.Lines }

// Edit replaces some lines of one text with some of another. Either may be none.
type Edit struct{ Old, New Span }

// Texts yields the edits that make now of old, in order and with a line between any two. Lines end in the byte end.
func Texts(old, now []byte, end byte) iter.Seq[Edit] {
	if (len(old) == 0) != (len(now) == 0) {
		return slices.Values([]Edit{{whole(old, end), whole(now, end)}})
	}
	return inWindows(old, now, end, maxWindow)
}

func whole(text []byte, end byte) Span {
	s := Span{Lines: bytes.Count(text, []byte{end}), To: len(text)}
	if len(text) > 0 && text[len(text)-1] != end {
		s.Lines++
	}
	return s
}

// maxWindow is the most lines of a text that are compared at once, which bounds the memory.
const maxWindow = 400_000

func inWindows(old, now []byte, end byte, size int) iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		a, b := &window{text: old, end: end, size: size}, &window{text: now, end: end, size: size}
		var held Edit // the next window may go on with it
		for a.from < len(old) || b.from < len(now) {
			for e := range nextEdits(a, b) {
				switch {
				case held == Edit{}:
					held = e
				case held.Old.To == e.Old.From:
					held = Edit{held.Old.upTo(e.Old), held.New.upTo(e.New)}
				case yield(held):
					held = e
				default:
					return
				}
			}
		}
		if held != (Edit{}) {
			yield(held)
		}
	}
}

func (s Span) upTo(last Span) Span { return Span{s.Line, last.End() - s.Line, s.From, last.To} }

// nextEdits moves both windows on. Unless they hold all that is left, it leaves their last quarter to the next.
func nextEdits(a, b *window) iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		if a.from > 0 || b.from > 0 {
			skipEqual(a, b)
		}
		sideA, sideB := compare(a.read(), b.read())
		trusted := a.size * 3 / 4
		if a.isLast() && b.isLast() {
			trusted = a.size + 1
		}
		i, j := 0, 0
		for d := range edits(sideA, sideB, func(i, j int) bool { return bytes.Equal(a.lineAt(i), b.lineAt(j)) }) {
			if max(d.Start, d.ReplStart) >= trusted {
				break
			}
			if i, j = d.End, d.ReplEnd; !yield(Edit{a.span(d.Start, d.End), b.span(d.ReplStart, d.ReplEnd)}) {
				return
			}
		}
		equal := max(min(trusted-max(i, j), len(a.keys)-i), 0)
		a.pass(a.span(0, i+equal))
		b.pass(b.span(0, j+equal))
	}
}

// skipEqual passes the lines with which both windows start, many times faster than a comparison by keys.
func skipEqual(a, b *window) {
	const stride = 4 << 10
	old, now, n := a.text[a.from:], b.text[b.from:], 0
	for n+stride <= min(len(old), len(now)) && bytes.Equal(old[n:n+stride], now[n:n+stride]) {
		n += stride
	}
	if bytes.Equal(old[n:], now[n:]) {
		a.from, b.from = len(a.text), len(b.text)
		return
	}
	n = bytes.LastIndexByte(old[:n], a.end) + 1
	lines := bytes.Count(old[:n], []byte{a.end})
	a.pass(Span{a.line, lines, a.from, a.from + n})
	b.pass(Span{b.line, lines, b.from, b.from + n})
}

// window is the next lines of a text.
type window struct {
	text       []byte
	end        byte
	size       int
	from, line int // where it starts

	keys   []key
	starts []int // of each line, and of the one after them
}

func (w *window) read() []key {
	if w.keys == nil {
		lines := min(bytes.Count(w.text, []byte{w.end})+1, w.size)
		w.keys, w.starts = make([]key, 0, lines), make([]int, 0, lines+1)
	}
	w.keys, w.starts = w.keys[:0], append(w.starts[:0], w.from)
	for at := w.from; at < len(w.text) && len(w.keys) < w.size; {
		line := w.text[at:]
		if n := bytes.IndexByte(line, w.end); n >= 0 {
			line = line[:n+1]
		}
		at += len(line)
		w.keys, w.starts = append(w.keys, key(xxhash.Sum64(line))), append(w.starts, at)
	}
	return w.keys
}

func (w *window) isLast() bool { return w.starts[len(w.keys)] == len(w.text) }

func (w *window) lineAt(i int) []byte { return w.text[w.starts[i]:w.starts[i+1]] }

func (w *window) span(i, j int) Span { return Span{w.line + i, j - i, w.starts[i], w.starts[j]} }

func (w *window) pass(s Span) { w.from, w.line = s.To, s.End() }
