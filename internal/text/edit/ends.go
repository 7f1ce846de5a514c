package edit

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// Plain returns content as a model sees it: with LF line ends and no byte order mark.
func Plain(content string) string {
	return strings.ReplaceAll(strings.TrimPrefix(content, text.BOM), "\r\n", "\n")
}

// Conform gives new content the line ends, final newline, byte order mark and
// kind of indentation of the file that it replaces, unless the indentation is all that changes.
func Conform(old, content string) string {
	if restyled := restyle(content, styleOf(old)); strings.TrimSpace(Plain(restyled)) != strings.TrimSpace(Plain(old)) {
		content = restyled
	}
	return KeepEncoding(old, endLike(old, content))
}

// KeepEncoding gives new content only the line ends and the byte order mark of the text that it replaces.
func KeepEncoding(old, content string) string {
	if strings.HasPrefix(old, text.BOM) {
		content = text.BOM + strings.TrimPrefix(content, text.BOM)
	}
	if !strings.Contains(old, "\r\n") {
		return content
	}
	return keepEnds(old, content, usualEnd(old))
}

func endLike(old, content string) string {
	switch had, has := strings.HasSuffix(old, "\n"), strings.HasSuffix(content, "\n"); {
	case Plain(old) == "" || Plain(content) == "" || had == has:
		return content
	case had:
		return content + endOf(old)
	}
	return withoutEnd(content)
}

func usualEnd(content string) string {
	if 2*strings.Count(content, "\r\n") > strings.Count(content, "\n") {
		return "\r\n"
	}
	return "\n"
}

func withoutEnd(line string) string {
	if rest, ended := strings.CutSuffix(line, "\n"); ended {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}

func endOf(line string) string { return line[len(withoutEnd(line)):] }

// keepEnds gives each line of content that is also in old the end that it has there, and any other line the usual one.
func keepEnds(old, content, usual string) string {
	before, after := slices.Collect(strings.Lines(old)), slices.Collect(strings.Lines(content))
	ends := slices.Repeat([]string{usual}, len(after))
	isMixed := slices.ContainsFunc(before, func(line string) bool { return endOf(line) != usual && endOf(line) != "" })
	if isMixed {
		for at, was := range sameLines(mapped(before, withoutEnd), mapped(after, withoutEnd)) {
			if end := endOf(before[was]); end != "" {
				ends[at] = end
			}
		}
	}
	var b strings.Builder
	for i, line := range after {
		b.WriteString(withoutEnd(line))
		if endOf(line) != "" {
			b.WriteString(ends[i])
		}
	}
	return b.String()
}

// sameLines returns, for each line of after that a diff leaves alone, its place in before.
func sameLines(before, after []string) map[int]int {
	same := map[int]int{}
	was, at := 0, 0
	end := lcs.Diff{Start: len(before), End: len(before), ReplStart: len(after), ReplEnd: len(after)}
	for _, d := range append(align.Lists(before, after), end) {
		for ; at < d.ReplStart; was, at = was+1, at+1 {
			same[at] = was
		}
		was, at = d.End, d.ReplEnd
	}
	return same
}

func mapped(lines []string, change func(string) string) []string {
	changed := make([]string, len(lines))
	for i, line := range lines {
		changed[i] = change(line)
	}
	return changed
}
