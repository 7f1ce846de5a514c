package edit

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"understudy/internal/text"
)

// mismatch is an edit that has no one place in a file.
type mismatch struct {
	Why     string
	Nearest string // lines of the file
}

func (m *mismatch) Error() string { return m.Why + ". The nearest lines are:\n" + m.Nearest }

const (
	maxExcerptLines = 12
	maxLineBytes    = 200
	maxCompared     = 20_000 // lines
)

// excerpt returns as many lines as search has from a line on, and one on each side.
func excerpt(content string, line int, search string) string {
	lines := strings.Split(strings.TrimSuffix(Plain(content), "\n"), "\n")
	count := min(strings.Count(strings.TrimSuffix(search, "\n"), "\n")+1, maxExcerptLines)
	lines = lines[min(max(line-2, 0), len(lines)):min(line+count, len(lines))]
	for i := range lines {
		lines[i] = text.Shorten(lines[i], maxLineBytes)
	}
	return strings.Join(lines, "\n")
}

// nearestLine returns where the lines are most like the first few of search.
func nearestLine(content, search string) int {
	trimmed := func(s string, n int) (lines []string) {
		for line := range strings.Lines(s) {
			if lines = append(lines, text.Head(strings.TrimSpace(line), 80)); len(lines) == n {
				break
			}
		}
		return lines
	}
	wanted, lines := trimmed(strings.TrimLeft(search, "\n"), 3), trimmed(content, maxCompared)
	best, least := 0, -1
	for i := range lines {
		distance := 0
		for j, want := range wanted {
			distance += levenshtein.ComputeDistance(want, lines[min(i+j, len(lines)-1)])
		}
		if least < 0 || distance < least {
			best, least = i, distance
		}
	}
	return best + 1
}

// Nearest returns the lines of content that are most like some others.
func Nearest(content, lines string) string {
	return excerpt(content, nearestLine(content, lines), lines)
}
