package direct

import (
	"errors"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// These are in bytes.
const (
	maxWordsBetween = 160 // after a block that will do, where another may follow
	maxWordsAfter   = 400 // after one that will not
)

var announcesFix = lazy.Compile(`(?i)\b(corrected|fixed|revised|updated|should be|changed? (it )?to)\b`)

// IsComplete reports whether the rest of a reply would add nothing.
func (v *View) IsComplete(content string, on Candidate) bool {
	r := partReply(content)
	if only := v.onlyWhole(); len(r.blocks) == 0 || r.open != nil || only != nil && !outline.Knows(only.Name) {
		return false
	}
	last := r.blocks[len(r.blocks)-1]
	isTheFix := announcesFix.MatchString(last.label)
	if _, err := v.applyBlocks(r.blocks, on); err != nil || v.isQuoted(last) && !isTheFix {
		_, byLines := v.applyLines(v.withoutFunctions(r.blocks), on)
		hasGivenUp := errors.Is(err, ErrUnchanged) || errors.Is(byLines, ErrUnchanged) && len(r.blocks) > 1
		if byLines == nil {
			return isTheFix && v.isLong() || len(r.after) > maxWordsBetween
		}
		return isTheFix && hasGivenUp || len(r.after) > maxWordsAfter
	}
	return len(v.parts) == 1 || len(r.after) > maxWordsBetween
}

// IsRunaway reports a block that is far longer than any answer, as when a model repeats itself.
func (v *View) IsRunaway(content string) bool {
	r := partReply(content)
	if r.open == nil {
		return false
	}
	lines := text.Lines(r.open.code)
	const repeats = 12
	if len(lines) < 2*repeats {
		return false
	}
	last := lines[len(lines)-2] // the very last may not be whole
	seen := strings.Count(r.open.code, last)
	return len(strings.TrimSpace(last)) > repeats && seen >= repeats && seen > 2*strings.Count(v.code(), last)
}

// FirstThought returns a reply up to the first block that changes something, if more blocks follow. Or else it is "".
// A small model often gives the right code, and then talks itself out of it.
func (v *View) FirstThought(content string, on Candidate) string {
	blocks := partReply(content).blocks
	for _, b := range blocks[:max(len(blocks)-1, 0)] {
		first := edit.Plain(content)[:b.end]
		if _, _, err := v.Apply(first, on, false); err == nil && !v.isQuoted(b) {
			return first
		}
	}
	return ""
}
