package text

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const escape = "\x1b"

// StripEscapes drops terminal escapes. One that never ends costs only the rest of its line.
func StripEscapes(s string) string {
	if !strings.Contains(s, escape) {
		return s
	}
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if strings.Contains(line, escape) {
			lines[i] = ansi.Strip(strings.ToValidUTF8(line, "\uFFFD")) // a stray byte could be taken for the start of one
		}
	}
	return strings.Join(lines, "\n")
}

// Width returns how many of a terminal's columns a line takes.
func Width(line string) int { return ansi.StringWidth(line) }
