package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/text"
	"understudy/internal/text/edit"
)

// applyHunks finds each hunk where its header says, or else at the one place that has all its lines.
// A patch without the file's line ends or byte order mark applies too, and the file keeps them.
func applyHunks(hunks []*gitdiff.TextFragment, content string) (string, error) {
	lines := slices.Collect(strings.Lines(content))
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = edit.Plain(line)
	}
	var result strings.Builder
	done, shift := 0, 0
	for i, h := range hunks {
		old, now := sides(h)
		stated := int(h.OldPosition) - min(len(old), 1) // a hunk with no old line names the one before it
		at, err := place(plain, old, stated+shift, done)
		if err == nil && isApplied(h, plain, at, now) {
			err = misplaced("is in the file already")
		}
		if err != nil {
			return "", fmt.Errorf("hunk %d %w. The nearest lines are:\n%s", i+1, err, edit.Nearest(content, edit.Plain(strings.Join(old, ""))))
		}
		if was := lines[at : at+len(old)]; !slices.Equal(was, old) {
			now = inStyleOf(strings.Join(was, ""), now)
		}
		result.WriteString(strings.Join(lines[done:at], "") + now)
		done, shift = at+len(old), at-stated
	}
	return result.String() + strings.Join(lines[done:], ""), nil
}

// isApplied knows lines that were added at a file's start or end, where the context alone still matches.
func isApplied(h *gitdiff.TextFragment, lines []string, at int, now string) bool {
	if h.LinesDeleted > 0 || (h.LeadingContext == 0) == (h.TrailingContext == 0) {
		return false
	}
	if h.LeadingContext == 0 {
		at -= int(h.LinesAdded)
	}
	end := at + int(h.NewLines)
	return at >= 0 && end <= len(lines) && strings.Join(lines[at:end], "") == edit.Plain(now)
}

func inStyleOf(old, content string) string {
	if !strings.HasPrefix(old, text.BOM) {
		content = strings.TrimPrefix(content, text.BOM)
	}
	return edit.KeepEncoding(old, strings.ReplaceAll(content, "\r\n", "\n"))
}

func sides(h *gitdiff.TextFragment) (old []string, now string) {
	var added strings.Builder
	for _, line := range h.Lines {
		if line.Old() {
			old = append(old, line.Line)
		}
		if line.New() {
			added.WriteString(line.Line)
		}
	}
	return old, added.String()
}

// misplaced says why a hunk has no place.
type misplaced string

func (why misplaced) Error() string { return string(why) }

// place returns where old starts in lines, from the line first on. Unless that is where it was expected, it must be the only place.
func place(lines, old []string, expected, first int) (int, error) {
	wanted := make([]string, len(old))
	for i, line := range old {
		wanted[i] = edit.Plain(line)
	}
	isAt := func(at int) bool {
		return at >= first && at+len(wanted) <= len(lines) && slices.Equal(lines[at:at+len(wanted)], wanted)
	}
	if isAt(expected) {
		return expected, nil
	}
	var places []int
	for at := first; at < len(lines) && len(wanted) > 0 && len(places) < 2; at++ {
		if isAt(at) {
			places = append(places, at)
		}
	}
	switch len(places) {
	case 0:
		return 0, misplaced("does not match the file")
	case 1:
		return places[0], nil
	}
	return 0, misplaced(fmt.Sprintf("is not at line %d, and fits both at line %d and at line %d", expected+1, places[0]+1, places[1]+1))
}
