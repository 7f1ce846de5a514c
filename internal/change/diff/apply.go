package diff

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// Replacement puts other bytes in place of some of a text's.
type Replacement struct {
	From, To int
	With     []byte
}

// Replacements returns the hunk's edits.
func (h Hunk) Replacements() (all []Replacement) {
	for _, e := range h.edits {
		all = append(all, Replacement{e.Old.From, e.Old.To, h.now[e.New.From:e.New.To]})
	}
	return all
}

// Edited returns the edits of a hunk as a person has rewritten it. Its old lines must be as they were.
// A line that starts with # or @ counts for nothing, and an empty one is context.
func (h Hunk) Edited(patch []byte) (all []Replacement, err error) {
	var old, now []byte
	var last []*[]byte // the sides that had the last line
	for line := range bytes.Lines(text.Decode(patch)) {
		if len(bytes.TrimRight(line, "\r\n")) == 0 { // an editor has trimmed it
			line = append([]byte{' '}, line...)
		}
		switch line[0] {
		case '#', '@':
			continue
		case '\\':
			for _, side := range last {
				*side = bytes.TrimSuffix(*side, []byte{'\n'})
			}
			continue
		case ' ':
			last = []*[]byte{&old, &now}
		case '-':
			last = []*[]byte{&old}
		case '+':
			last = []*[]byte{&now}
		default:
			return nil, fmt.Errorf("the line %q starts with none of a space, + and -", text.Shorten(string(bytes.TrimSpace(line)), 60))
		}
		for _, side := range last {
			*side = append(append(*side, bytes.TrimSuffix(line[1:], []byte{'\n'})...), '\n')
		}
	}
	if !bytes.Equal(old, h.old[h.Old.From:h.Old.To]) {
		return nil, errors.New("the lines that start with a space or with - are no longer the file's own")
	}
	for e := range align.Texts(old, now, '\n') {
		all = append(all, Replacement{h.Old.From + e.Old.From, h.Old.From + e.Old.To, now[e.New.From:e.New.To]})
	}
	return all, nil
}

// Apply makes some replacements, in any order, none of which may reach into another.
func Apply(old []byte, all []Replacement) (now []byte, err error) {
	done := 0
	for _, r := range slices.SortedStableFunc(slices.Values(all), func(a, b Replacement) int { return a.From - b.From }) {
		if r.From < done {
			return nil, fmt.Errorf("two hunks edit line %d", bytes.Count(old[:r.From], []byte{'\n'})+1)
		}
		now, done = append(append(now, old[done:r.From]...), r.With...), r.To
	}
	return append(now, old[done:]...), nil
}
