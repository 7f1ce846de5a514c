package outline

import (
	"cmp"
	"slices"
	"strings"

	"understudy/internal/text/align"
)

// step is a line of code, with what is said of it.
type step struct {
	above   string // comments and blank lines
	code    string
	comment string // to the end of its line
}

// stepsOf ends with one that has no code, for the comments after the last. It gives nil for text that does not lex.
func (l *language) stepsOf(text string) (steps []step) {
	lines, err := l.lex(text)
	if err != nil {
		return nil
	}
	above := ""
	for _, one := range lines {
		if end := len(strings.TrimRight(one.code, " \t")); end > 0 || one.inString {
			steps, above = append(steps, step{above, one.text[:end], one.text[end:]}), ""
		} else {
			above += one.text + "\n"
		}
	}
	return append(steps, step{above: above})
}

func codeOf(steps []step, trim func(string) string) (lines []string) {
	for _, s := range steps {
		lines = append(lines, trim(s.code))
	}
	return lines
}

// withCommentsOf gives the new text of a definition the comments and blank lines of the old.
// Only those of a line that is gone go too.
func (l *language) withCommentsOf(old, fresh string) string {
	was, is := l.stepsOf(old), l.stepsOf(fresh)
	var b strings.Builder
	i, j := 0, 0
	keepUpTo := func(end int) {
		for ; j < end; i, j = i+1, j+1 {
			b.WriteString(was[i].above + is[j].code + was[i].comment + "\n")
		}
	}
	for _, d := range align.Lists(codeOf(was, strings.TrimSpace), codeOf(is, strings.TrimSpace)) {
		for keepUpTo(d.ReplStart); j < d.ReplEnd; j++ {
			var before step
			if i < d.End {
				before, i = was[i], i+1
			}
			if above := strings.TrimSpace(is[j].above); above != "" && strings.Contains(old, above) { // it has its own place
				is[j].above = ""
			}
			b.WriteString(cmp.Or(before.above, is[j].above) + is[j].code + cmp.Or(before.comment, is[j].comment) + "\n")
		}
		i = d.End
	}
	keepUpTo(len(is))
	kept := strings.TrimSuffix(b.String(), "\n")
	if !slices.Equal(codeOf(l.stepsOf(kept), strings.Clone), codeOf(is, strings.Clone)) || is == nil { // a comment has come to lie in a string, or over code
		return fresh
	}
	return kept
}
