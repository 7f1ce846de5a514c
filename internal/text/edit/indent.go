package edit

import (
	"strings"
)

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// style is how a text is indented: with tabs, with some spaces to a level, or neither or both.
type style struct {
	tabs   bool
	spaces int
}

func styleOf(content string) (s style) {
	for line := range strings.Lines(content) {
		switch indent := indentOf(line); {
		case isBlank(line), indent == "", indent == " ": // one space is a comment's margin
		case indent[0] == '\t':
			s.tabs = true
		case s.spaces == 0 || len(indent) < s.spaces:
			s.spaces = len(indent)
		}
	}
	if s.tabs && s.spaces > 0 {
		return style{}
	}
	return s
}

// restyle indents content as a file of the given style is, where one has tabs and the other spaces.
func restyle(content string, to style) string {
	from := styleOf(content)
	if from.spaces > 4 && from.spaces%4 == 0 { // a part of a file need not have a line at the first level
		from.spaces = 4
	}
	if (!to.tabs || from.spaces == 0) && (to.spaces == 0 || !from.tabs) {
		return content
	}
	var b strings.Builder
	for line := range strings.Lines(content) {
		indent := indentOf(line)
		if to.tabs {
			b.WriteString(strings.ReplaceAll(indent, strings.Repeat(" ", from.spaces), "\t"))
		} else {
			b.WriteString(strings.ReplaceAll(indent, "\t", strings.Repeat(" ", to.spaces)))
		}
		b.WriteString(line[len(indent):])
	}
	return b.String()
}

// shift moves replace by as much as search, in the same style, is off from the lines that it matched.
// It reports false if those are not all off by the same.
func shift(search, matched, replace string) (string, bool) {
	var add, drop string
	known, actual := false, strings.Split(matched, "\n")
	for i, line := range strings.Split(search, "\n") {
		if isBlank(line) || i >= len(actual) {
			continue
		}
		said, is := indentOf(line), indentOf(actual[i])
		if !known {
			if known = true; strings.HasSuffix(is, said) {
				add = strings.TrimSuffix(is, said)
			} else {
				drop = strings.TrimSuffix(said, is)
			}
		}
		if drop+is != add+said {
			return "", false
		}
	}
	var b strings.Builder
	for line := range strings.Lines(replace) {
		if !isBlank(line) {
			line = add + strings.TrimPrefix(line, drop)
		}
		b.WriteString(line)
	}
	return b.String(), true
}
