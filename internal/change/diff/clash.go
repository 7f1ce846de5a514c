package diff

import (
	"errors"

	"understudy/internal/text"
)

// Clash is some lines that two versions have edited, each in its own way.
type Clash struct {
	Lines        text.Range // in ours
	Ours, Theirs []byte
}

// Overlap is the error of edits that cannot both be kept.
type Overlap []Clash

func (o Overlap) Error() string {
	names := make([]string, len(o))
	for i, clash := range o {
		names[i] = RangeName(clash.Lines)
	}
	if len(o) == 1 && o[0].Lines.First == o[0].Lines.Last {
		return "the edits overlap at line " + names[0]
	}
	return "the edits overlap at lines " + text.Some(names, 5)
}

// Clashes returns where Merge finds edits that overlap, if it does.
func Clashes(base, ours, theirs []byte) []Clash {
	_, err := Merge(base, ours, theirs)
	overlap, _ := errors.AsType[Overlap](err)
	return overlap
}
