package output

import (
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

var trouble = lazy.Compile(`(?i)\b(fail(ed|ure|s)?|\w*error|\w*exception|panic(ked)?|assert\w*|expected|undefined|traceback|not ok)\b|^E\s|\.\w+:\d+:|[✕✖✗]`)

const (
	gistLineBytes = 240
	gistAfter     = 2 // lines kept after one that tells of trouble
	gistTail      = 3
)

// Gist shortens a failed command's output to about limit bytes: its last lines,
// and the first that tell of trouble. Each gap has a mark.
func Gist(printed string, limit int) string {
	if printed = strings.TrimSpace(text.StripEscapes(printed)); len(printed) <= limit {
		return printed
	}
	lines := slices.Compact(strings.Split(printed, "\n"))
	kept := make([]bool, len(lines))
	keep := func(i int) {
		if i < 0 || i >= len(lines) || kept[i] {
			return
		}
		if lines[i] = text.Shorten(lines[i], min(gistLineBytes, limit/2+20)); len(lines[i])+3 <= limit {
			kept[i], limit = true, limit-len(lines[i])-3
		}
	}
	for i := range gistTail {
		keep(len(lines) - 1 - i)
	}
	for i, line := range lines {
		if limit > 40 && trouble.MatchString(line) {
			for j := range gistAfter + 1 {
				keep(i + j)
			}
		}
	}
	for i := len(lines) - 1; i >= 0 && limit > gistLineBytes+3; i-- {
		keep(i)
	}
	var out []string
	for i, line := range lines {
		if kept[i] {
			out = append(out, line)
		} else if i == 0 || kept[i-1] {
			out = append(out, "…")
		}
	}
	return strings.Join(out, "\n")
}

const lastLineBytes = 200

// LastLine returns the last line of an output that is not blank.
func LastLine(printed string) string {
	printed = strings.TrimSpace(text.StripEscapes(printed))
	return text.Shorten(strings.TrimSpace(printed[strings.LastIndexAny(printed, "\r\n")+1:]), lastLineBytes)
}
