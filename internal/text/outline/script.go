package outline

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// IsAllOf reports code that is the whole file, with a change only to statements that are in no definition.
// Splice would pass over those, as it does over an example.
func (f *File) IsAllOf(code string) bool {
	given, err := f.language.parse(code)
	if err != nil {
		return false
	}
	for _, d := range f.Defs {
		isGiven := func(g Def) bool {
			return g.Name == d.Name && (d.Kind == Value || given.essence(g.Start, g.End) == f.essence(d.Start, d.End))
		}
		if !slices.ContainsFunc(given.Defs, isGiven) {
			return false
		}
	}
	was, is := f.statements(), given.statements()
	lost := slices.DeleteFunc(slices.Clone(was), func(statement string) bool { return slices.Contains(is, statement) })
	isNew := func(statement string) bool { return !slices.Contains(was, statement) }
	return len(f.Defs) == 0 || len(lost) > 0 && 2*len(lost) <= len(was)+1 && slices.ContainsFunc(is, isNew)
}

var preamble = lazy.Compile(`^\s*(package\s|[ru]?"+;?\s*$)`)

// statements returns the lines of code that are in no definition.
func (f *File) statements() (lines []string) {
	for i, l := range f.lines {
		if l.hasCode() && !preamble.MatchString(l.code) && !slices.ContainsFunc(f.Defs, func(d Def) bool { return d.Holds(i + 1) }) {
			lines = append(lines, strings.TrimSpace(f.essence(i, i+1)))
		}
	}
	return lines
}
