package outline

import (
	"cmp"
	"strings"
)

// dedented takes from each line the margin that the first has, as code has in a list.
func (l *language) dedented(code string) string {
	lines, err := l.lex(code)
	if err != nil {
		return code
	}
	margin := line{text: strings.TrimLeft(code, "\n")}.indent()
	var b strings.Builder
	for _, line := range lines {
		if line.inString || !line.isBlank() && !strings.HasPrefix(line.text, margin) {
			return code // a margin in a string is part of it
		}
		b.WriteString(strings.TrimPrefix(line.text, margin) + "\n")
	}
	return b.String()
}

// margins is how a definition is indented.
type margins struct{ own, step string }

func (f *File) marginsOf(d Def) margins {
	m := margins{own: f.lines[d.Head].indent()}
	for _, l := range f.lines[f.bodyOf(d):d.End] {
		if deeper, isDeeper := strings.CutPrefix(l.indent(), m.own); l.hasCode() && isDeeper && deeper != "" {
			m.step = deeper
			break
		}
	}
	return m
}

// fit moves the lines of a new definition to the margins of an old one.
type fit struct {
	given    *File
	from, to margins
}

func fitting(old *File, d Def, given *File, g Def) fit {
	from, to := given.marginsOf(g), old.marginsOf(d)
	to.step = cmp.Or(to.step, from.step)
	return fit{given, from, to}
}

// text leaves the later lines of a string as they are.
func (f fit) text(from, to int) string {
	var b strings.Builder
	for _, l := range f.given.lines[from:to] {
		deeper, isInside := strings.CutPrefix(l.indent(), f.from.own)
		switch {
		case l.inString, !isInside && !l.isBlank():
			b.WriteString(l.text)
		case !l.isBlank():
			if f.from.step != "" {
				deeper = strings.ReplaceAll(deeper, f.from.step, f.to.step)
			}
			b.WriteString(f.to.own + deeper + l.text[len(l.indent()):])
		}
		b.WriteByte('\n')
	}
	return b.String()
}
