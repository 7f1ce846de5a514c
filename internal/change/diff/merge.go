package diff

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// ErrBinary reports versions that have no lines to merge.
var ErrBinary = errors.New("it is binary")

// RangeName returns FIRST-LAST, or the only one.
func RangeName(r text.Range) string {
	if r.Last > r.First {
		return fmt.Sprintf("%d-%d", r.First, r.Last)
	}
	return strconv.Itoa(r.First)
}

// Merge returns base with the edits of two later versions. It fails with an Overlap or ErrBinary.
// As for git, edits with no line between them overlap, unless they are the same.
func Merge(base, ours, theirs []byte) ([]byte, error) {
	versions := [][]byte{base, ours, theirs}
	switch {
	case bytes.Equal(base, ours):
		return theirs, nil
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return ours, nil
	case slices.ContainsFunc(versions, text.IsBinary):
		return mergeUTF16(versions)
	case slices.ContainsFunc(versions, func(v []byte) bool { return text.LineEnd(v) == '\n' || !bytes.Contains(v, []byte{'\r'}) }):
		return mergeLines(base, ours, theirs, '\n')
	}
	return mergeLines(base, ours, theirs, '\r')
}

// Holds reports whether a version has all the edits that made edited of base.
func Holds(version, base, edited []byte) bool {
	merged, err := Merge(base, version, edited)
	return err == nil && bytes.Equal(merged, version)
}

// mergeUTF16 takes versions that start with the same byte order mark, and that come back from UTF-8 as they were.
func mergeUTF16(versions [][]byte) ([]byte, error) {
	order := unicode.LittleEndian
	if bytes.HasPrefix(versions[0], []byte{0xfe, 0xff}) {
		order = unicode.BigEndian
	}
	encoder := unicode.UTF16(order, unicode.UseBOM).NewEncoder()
	var decoded [3][]byte
	for i, v := range versions {
		decoded[i] = text.Decode(v)
		if text.IsBinary(decoded[i]) {
			return nil, ErrBinary
		}
		if again, _ := encoder.Bytes(decoded[i]); !bytes.Equal(again, v) {
			return nil, ErrBinary
		}
	}
	merged, err := Merge(decoded[0], decoded[1], decoded[2])
	if err != nil {
		return nil, err
	}
	return encoder.Bytes(merged)
}

// branch is one later version, and its edits that are yet to be merged.
type branch struct {
	content      []byte
	edits        []align.Edit
	bytes, lines int // that the edits so far have added
}

// takeUpTo takes the edits that start no later than a line of the base, which must end a region, and adds them to that.
func (b *branch) takeUpTo(region *align.Span) (took bool) {
	for ; len(b.edits) > 0 && b.edits[0].Old.Line <= region.End(); b.edits, took = b.edits[1:], true {
		e := b.edits[0]
		region.Lines, region.To = max(region.End(), e.Old.End())-region.Line, max(region.To, e.Old.To)
		b.bytes, b.lines = e.New.To-e.Old.To, e.New.End()-e.Old.End()
	}
	return took
}

// textOf returns what stands for a region of the base, given the branch as it was before that.
func (b *branch) textOf(region align.Span, before branch) []byte {
	return b.content[region.From+before.bytes : region.To+b.bytes]
}

func (b *branch) linesOf(region align.Span, before branch) text.Range {
	first, last := region.Line+before.lines+1, region.End()+b.lines
	if last < first { // it has none there
		first = max(last, 1)
	}
	return text.Range{First: first, Last: max(first, last)}
}

func mergeLines(base, ourText, theirText []byte, end byte) (merged []byte, err error) {
	ours := branch{content: ourText, edits: slices.Collect(align.Texts(base, ourText, end))}
	theirs := branch{content: theirText, edits: slices.Collect(align.Texts(base, theirText, end))}
	merged = make([]byte, 0, max(len(ourText), len(theirText)))
	var overlap Overlap
	done := 0
	for len(ours.edits)+len(theirs.edits) > 0 {
		oursBefore, theirsBefore := ours, theirs
		region := firstOf(ours.edits, theirs.edits)
		for grew := true; grew; {
			grew = ours.takeUpTo(&region) || theirs.takeUpTo(&region)
		}
		kept, other := ours.textOf(region, oursBefore), theirs.textOf(region, theirsBefore)
		switch {
		case len(ours.edits) == len(oursBefore.edits):
			kept = other
		case len(theirs.edits) < len(theirsBefore.edits) && !bytes.Equal(kept, other):
			overlap = append(overlap, Clash{ours.linesOf(region, oursBefore), kept, other})
		}
		merged, done = append(append(merged, base[done:region.From]...), kept...), region.To
	}
	if overlap != nil {
		return nil, overlap
	}
	return append(merged, base[done:]...), nil
}

func firstOf(a, b []align.Edit) align.Span {
	if len(a) == 0 || len(b) > 0 && b[0].Old.Line < a[0].Old.Line {
		return b[0].Old
	}
	return a[0].Old
}
