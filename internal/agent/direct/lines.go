package direct

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"understudy/internal/text/edit"
	"understudy/internal/text/outline"
)

// applyLines makes a candidate of blocks that hold no whole function: the last of them that changes something counts.
// Where such lines belong is a guess, so they are taken only if a check will judge them.
func (v *View) applyLines(blocks []block, on Candidate) (Candidate, error) {
	refusal := ErrNoCode
	if v.task.Failure == nil {
		return nil, refusal
	}
	for _, m := range slices.Backward(mendingsIn(blocks)) {
		for _, s := range v.shown() {
			before := cmp.Or(on[s], s.Content)
			switch mended, err := v.mend(s, before, m); {
			case errors.Is(err, outline.ErrNoPlace):
			case err != nil:
				refusal = err
			case v.isSame(s, mended, before):
				refusal = ErrUnchanged
			default:
				c := Candidate{}
				maps.Copy(c, on)
				c[s] = mended
				return c, nil
			}
		}
	}
	return nil, refusal
}

// mendingsIn takes each block for the correction of the one before it.
func mendingsIn(blocks []block) (mendings []outline.Mending) {
	before := ""
	for _, b := range blocks {
		switch {
		case b.language == "diff":
			mendings = append(mendings, outline.Mending{Old: sideOf(b.code, '-'), New: sideOf(b.code, '+')})
		case !slices.Contains(notCode, b.language):
			mendings, before = append(mendings, outline.Mending{Old: before, New: b.code}), b.code
		}
	}
	return mendings
}

// sideOf returns a diff's lines as they were, or as they are to be.
func sideOf(diff string, mark byte) string {
	var b strings.Builder
	for line := range strings.Lines(diff) {
		isHeader := strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")
		if !isHeader && (line[0] == mark || line[0] == ' ') {
			b.WriteString(line[1:])
		}
	}
	return b.String()
}

func (v *View) mend(s *Source, content string, m outline.Mending) (string, error) {
	parsed, err := outline.Parse(s.Name, edit.Plain(content))
	if err != nil {
		return "", outline.ErrNoPlace
	}
	if err := damages(s, content, m.New); err != nil {
		return "", err
	}
	mended, err := parsed.Mend(m, v.shownIn(s, parsed, content))
	if err != nil {
		return "", err
	}
	return edit.Conform(content, mended), edit.Whole(content, mended)
}
