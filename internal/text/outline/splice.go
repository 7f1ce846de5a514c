package outline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Intent is what is known of why some code was written.
type Intent struct {
	// Shown is the definitions that its writer saw. They are preferred to others of their name.
	Shown []Def
	// Asked reports whether a new definition of that name was asked for.
	Asked func(name string) bool
	// Comments is set if the comments above definitions are to be taken too.
	Comments bool
}

// ErrNothingToPlace reports code that defines nothing of the file's, and nothing that was asked for.
var ErrNothingToPlace = errors.New("it has no whole function of the file")

// replacement puts text in the place of some lines.
type replacement struct {
	from, to int
	text     string
}

// Splice returns the file with each definition of code in the place of its namesake. It adds the new definitions
// and imports that those use. Anything else in code, such as an example, is passed over. The rest of the file stays.
func (f *File) Splice(code string, intent Intent) (string, error) {
	given, err := f.language.parse(dedented(code))
	if err != nil {
		return "", fmt.Errorf("it does not parse: %w", err)
	}
	s := &splicing{old: f, given: given, intent: intent}
	if err := s.replaceKnown(); err != nil {
		return "", err
	}
	if s.addNew(); len(s.edits) == 0 {
		return "", ErrNothingToPlace
	}
	if f.language == golang {
		return mendGoImports(f.Text(0, len(f.lines)), code, s.apply())
	}
	s.addImports()
	return s.apply(), nil
}

// IsAllOf reports whether code has every definition of the file, and other statements of its own in the place of the file's.
// Such code is the whole of a script, which Splice would not do justice to.
func (f *File) IsAllOf(code string) bool {
	given, err := f.language.parse(code)
	if err != nil {
		return false
	}
	for _, d := range f.Defs {
		isGiven := func(g Def) bool { return g.Kind == d.Kind && g.Name == d.Name }
		if (d.Kind == Function || d.Kind == Container) && !slices.ContainsFunc(given.Defs, isGiven) {
			return false
		}
	}
	was, is := f.statements(), given.statements()
	isLost := func(statement string) bool { return !slices.Contains(is, statement) }
	isNew := func(statement string) bool { return !slices.Contains(was, statement) }
	return len(f.Defs) == 0 || slices.ContainsFunc(was, isLost) && slices.ContainsFunc(is, isNew)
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

type splicing struct {
	old, given *File
	intent     Intent

	edits    []replacement
	placed   []Def // of given
	replaced []Def // of old
}

func (s *splicing) replaceKnown() error {
	for _, g := range s.given.Defs {
		if g.Kind == Import || g.Kind == Container || s.given.isStub(g) {
			continue
		}
		switch namesakes := s.namesakes(g); len(namesakes) {
		case 0:
		case 1:
			s.replace(namesakes[0], g)
		default:
			return fmt.Errorf("the file has %d definitions of %s, and it is not clear which is meant; keep its first line as it is", len(namesakes), g.Name)
		}
	}
	return nil
}

// namesakes narrows them down as far as it can.
func (s *splicing) namesakes(g Def) []Def {
	found := slices.DeleteFunc(slices.Clone(s.old.Defs), func(d Def) bool {
		isElsewhere := g.Parent != d.Parent && (g.Parent != "" && s.old.defines(g.Parent) || s.old.language == golang)
		return d.Kind != g.Kind || d.Name != g.Name || isElsewhere
	})
	for _, isLikelier := range []func(Def) bool{
		func(d Def) bool { return slices.Contains(s.intent.Shown, d) },
		func(d Def) bool { return d.Parent == g.Parent },
		func(d Def) bool { return s.old.headText(d) == s.given.headText(g) },
	} {
		if likelier := slices.DeleteFunc(slices.Clone(found), func(d Def) bool { return !isLikelier(d) }); len(likelier) > 0 {
			found = likelier
		}
	}
	return found
}

func (f *File) defines(name string) bool {
	return slices.ContainsFunc(f.Defs, func(d Def) bool { return d.Name == name })
}

func (f *File) headText(d Def) string {
	return strings.Join(strings.Fields(f.Code(d.Head, f.bodyOf(d))), "")
}

// isStub reports a function whose body only stands for the real one.
func (f *File) isStub(d Def) bool {
	_, from := f.docstring(d)
	body := strings.Trim(f.Code(from, d.End), " \t\n};,")
	isEmpty := body == "" && strings.Trim(f.Text(from, d.End), " \t\n};,") != "" // it has only a comment
	return d.Kind == Function && (isEmpty || body == "..." || body == "pass" || strings.HasSuffix(strings.TrimSpace(f.Code(d.Head, d.End)), ": ..."))
}

// replace keeps the comment, the decorators, the docstring and the comma that the new definition leaves out.
func (s *splicing) replace(d, g Def) {
	from, givenFrom := d.Head, g.Head
	switch {
	case s.intent.Comments && g.Doc < g.Start && (g.Start < g.Head || d.Start == d.Head):
		from, givenFrom = d.Doc, g.Doc
	case g.Start < g.Head:
		from, givenFrom = d.Start, g.Start
	}
	fit := fitting(s.old, d, s.given, g)
	docFrom, docTo := s.old.docstring(d)
	givenDocFrom, givenDocTo := s.given.docstring(g)
	docstring := s.old.Text(docFrom, docTo)
	if givenDocFrom == g.End {
		docstring = ""
	} else if s.intent.Comments && givenDocFrom < givenDocTo {
		docstring = fit.text(givenDocFrom, givenDocTo)
	}
	text := fit.text(givenFrom, givenDocFrom) + docstring + fit.text(givenDocTo, s.given.endOfComments(g))
	for _, mark := range []string{",", ";"} {
		if strings.HasSuffix(s.old.Code(d.End-1, d.End), "}"+mark+"\n") && strings.HasSuffix(text, "}\n") {
			text = strings.TrimSuffix(text, "\n") + mark + "\n"
		}
	}
	if exported := exportWords.FindString(s.old.lines[d.Head].text); exported != "" && givenFrom == g.Head && !exportWords.MatchString(text) {
		text = exported + strings.TrimLeft(text, " \t")
	}
	s.placed = append(s.placed, g)
	if i := slices.Index(s.replaced, d); i >= 0 { // the later one counts, unless it only quotes the old
		if s.given.essence(g.Head, g.End) != s.old.essence(d.Head, d.End) {
			s.edits[i] = replacement{from, s.old.endOfComments(d), text}
		}
		return
	}
	s.replaced, s.edits = append(s.replaced, d), append(s.edits, replacement{from, s.old.endOfComments(d), text})
}

var exportWords = lazy.Compile(`^\s*(export (default )?|pub(\(\w+\))? )`)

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
	isExample := exampleName.MatchString(g.Name) || g.Kind == Value && s.old.language.forms != nil && g.Name == strings.ToLower(g.Name) && !strings.HasPrefix(g.Name, "_")
	return s.intent.Asked != nil && s.intent.Asked(g.Name) || !isExample && s.uses(g.Name)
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

func (s *splicing) apply() string {
	slices.SortStableFunc(s.edits, func(a, b replacement) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var b strings.Builder
	at := 0
	for _, e := range s.edits {
		b.WriteString(s.old.Text(at, max(at, e.from)) + e.text)
		at = max(at, e.to)
	}
	return b.String() + s.old.Text(at, len(s.old.lines))
}
