package outline

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

var (
	identifier = lazy.Compile(`[\pL_$][\pL\w$]*`)
	// exampleName matches what a model adds to show its work.
	exampleName = lazy.Compile(`(?i)^(main|test.*|check|example.*|demo.*)$`)
)

// uses reports whether what has been placed names something.
func (s *splicing) uses(name string) bool {
	return slices.ContainsFunc(s.placed, func(g Def) bool {
		return slices.Contains(identifier.FindAllString(s.given.Code(g.Start, g.End), -1), name)
	})
}

// addNew goes on until what it has added uses nothing more.
func (s *splicing) addNew() {
	for added := true; added; {
		added = false
		for _, g := range s.given.Defs {
			isInPlaced := slices.ContainsFunc(s.placed, func(p Def) bool { return p.Holds(g.Head + 1) })
			if !isInPlaced && s.isWanted(g) {
				s.insert(g)
				s.placed, added = append(s.placed, g), true
			}
		}
	}
}

func (s *splicing) isWanted(g Def) bool {
	if g.Kind == Import || len(s.namesakes(g)) > 0 || g.Parent == "" && s.old.defines(g.Name) || s.given.isStub(g) {
		return false
	}
	return s.isAsked(g) || !s.isExample(g) && s.uses(g.Name)
}

// insert puts a new definition beside the first that was replaced, or else at the end of its container or of the file.
func (s *splicing) insert(g Def) {
	gap := "\n"
	if beside, isFound := s.neighbourOf(g); isFound {
		if s.old.language == python && beside.Parent == "" {
			gap = "\n\n"
		}
		s.edits = append(s.edits, replacement{beside.Doc, beside.Doc, fitting(s.old, beside, s.given, g).text(g.Doc, g.End) + gap})
		return
	}
	last, isMember := Def{End: len(s.old.lines)}, false
	for _, d := range s.old.Defs {
		if d.Kind == Function && d.Parent != "" && s.old.language != golang && (d.Parent == g.Parent || s.old.language == java) {
			last, isMember = d, true
		}
	}
	text := s.given.Text(g.Doc, g.End)
	if isMember {
		text = fitting(s.old, last, s.given, g).text(g.Doc, g.End)
	} else if s.old.language == python {
		gap = "\n\n"
	}
	s.edits = append(s.edits, replacement{last.End, last.End, gap + text})
}

// neighbourOf returns the replaced definition, or what holds it, that is at the level which a new one needs.
func (s *splicing) neighbourOf(g Def) (Def, bool) {
	if len(s.replaced) == 0 {
		return Def{}, false
	}
	beside := s.replaced[0]
	code := s.given.Code(s.placed[0].Start, s.placed[0].End)
	isMember := g.Parent != "" || s.old.language == java || slices.ContainsFunc([]string{"self.", "this.", "cls.", "Self::"}, func(owner string) bool {
		return strings.Contains(code, owner+g.Name)
	})
	for !isMember {
		outer, isInside := s.old.ContainerOf(beside)
		if !isInside {
			break
		}
		beside = outer
	}
	return beside, true
}

var importWords = strings.Fields(`import from as use pub const let var require static type self crate super`)

// addImports takes those that bring a name which is used, and which the file lacks.
func (s *splicing) addImports() {
	var known []string
	at := slices.IndexFunc(s.old.lines, func(l line) bool { return l.hasCode() && !preamble.MatchString(l.code) })
	at, gap := s.old.commentAbove(max(at, 0)), "\n"
	for _, d := range s.old.Defs {
		if d.Kind == Import {
			known = append(known, identifier.FindAllString(s.old.Code(d.Start, d.End), -1)...)
			at, gap = d.End, ""
		}
	}
	var imports string
	for _, g := range s.given.Defs {
		names := identifier.FindAllString(s.given.Code(g.Start, g.End), -1)
		isNeeded := func(name string) bool {
			return !slices.Contains(importWords, name) && !slices.Contains(known, name) && s.uses(name)
		}
		isAll := strings.Contains(s.given.Code(g.Start, g.End), "*") && !strings.Contains(s.old.Text(0, at), s.given.Text(g.Start, g.End)) && s.old.language == java
		if g.Kind == Import && !slices.ContainsFunc(names, s.old.defines) && (isAll || slices.ContainsFunc(names, isNeeded)) {
			imports += s.given.Text(g.Start, g.End)
		}
	}
	if imports != "" {
		s.edits = slices.Insert(s.edits, 0, replacement{at, at, imports + gap})
	}
}
