package rows

import (
	"strings"

	"understudy/internal/change/digest"
	"understudy/internal/text/align"
)

const (
	maxMarkedBytes = 2000 // of a line
	lookAhead      = 4    // added lines that a removed one is compared with
)

// markWords marks what differs between each removed line and the next added one that is mostly like it.
func markWords(removed, added []line) {
	next := 0
	for i := range removed {
		for j := next; j < min(next+lookAhead, len(added)); j++ {
			if markPair(&removed[i], &added[j]) {
				next = j + 1
				break
			}
		}
	}
}

// markPair leaves two lines as they are, unless they share half of their text.
func markPair(old, now *line) (areAlike bool) {
	if max(len(old.text), len(now.text)) > maxMarkedBytes {
		return false
	}
	oldWords, newWords := digest.Tokens(old.text), digest.Tokens(now.text)
	oldStarts, newStarts := starts(oldWords), starts(newWords)
	oldMarks, newMarks := make([]bool, len(old.text)), make([]bool, len(now.text))
	differing := 0
	for _, d := range align.Lists(oldWords, newWords) {
		differing += mark(oldMarks[oldStarts[d.Start]:oldStarts[d.End]])
		differing += mark(newMarks[newStarts[d.ReplStart]:newStarts[d.ReplEnd]])
	}
	oldText, newText := strings.TrimSpace(old.text), strings.TrimSpace(now.text)
	if oldText != newText && 2*differing > len(oldText)+len(newText) {
		return false
	}
	old.changed, now.changed = oldMarks, newMarks
	return true
}

// starts returns the offset of each word, and of the end.
func starts(words []string) []int {
	offsets := make([]int, len(words)+1)
	for i, word := range words {
		offsets[i+1] = offsets[i] + len(word)
	}
	return offsets
}

func mark(marks []bool) int {
	for i := range marks {
		marks[i] = true
	}
	return len(marks)
}
