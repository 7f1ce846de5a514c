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
	// SawAll is set if its writer saw the whole file. Or else no other definition is replaced, unless it was asked for.
	SawAll bool
	// Asked reports whether a new definition of that name was asked for.
	Asked func(name string) bool
	// Comments is set if the comments above definitions are to be taken too.
	Comments bool
	// AsGiven is set if those inside them are to be, in place of the file's own.
	AsGiven bool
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
	given, err := f.language.parse(f.language.dedented(code))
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

type splicing struct {
	old, given *File
	intent     Intent

	edits    []replacement
	placed   []Def // of given
	replaced []Def // of old
	changes  bool  // one of them differs
}

// replaceKnown takes what may be an example only if nothing else changes, since a model's own main is seldom the user's.
func (s *splicing) replaceKnown() error {
	for _, takesExamples := range []bool{false, true} {
		if takesExamples && s.changes {
			break
		}
		for _, g := range s.given.Defs {
			if g.Kind == Import || g.Kind == Container || s.given.isStub(g) || s.isExample(g) != takesExamples {
				continue
			}
			if err := s.replaceNamesake(g); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *splicing) replaceNamesake(g Def) error {
	namesakes := slices.DeleteFunc(s.namesakes(g), func(d Def) bool {
		return !s.intent.SawAll && !slices.Contains(s.intent.Shown, d) && !s.isAsked(g)
	})
	if len(namesakes) > 1 {
		return fmt.Errorf("the file has %d definitions of %s, and it is not clear which is meant; keep its first line as it is", len(namesakes), g.Name)
	}
	for _, d := range namesakes {
		for _, name := range d.Names() {
			if !slices.Contains(g.Names(), name) {
				return fmt.Errorf("it leaves out %s, which is declared with %s", name, g.Name)
			}
		}
		s.replace(d, g)
		s.changes = s.changes || s.given.bare(g) != s.old.bare(d)
	}
	return nil
}

// bare returns a definition's code without its docstring and its margins.
func (f *File) bare(d Def) string {
	from, to := f.docstring(d)
	return strings.Join(strings.Fields(f.essence(d.Head, from)+f.essence(to, d.End)), " ")
}

func (s *splicing) isAsked(g Def) bool { return s.intent.Asked != nil && s.intent.Asked(g.Name) }

func (s *splicing) isExample(g Def) bool {
	isVariable := g.Kind == Value && s.old.language != golang && g.Name == strings.ToLower(g.Name) && !strings.HasPrefix(g.Name, "_")
	return !s.isAsked(g) && (isVariable || g.Name == "main" || g.Parent == "" && exampleName.MatchString(g.Name))
}

// namesakes narrows them down as far as it can.
func (s *splicing) namesakes(g Def) []Def {
	found := slices.DeleteFunc(slices.Clone(s.old.Defs), func(d Def) bool {
		isWrapped := s.old.language == java && !s.old.defines(g.Parent) && !slices.ContainsFunc(s.given.Defs, func(other Def) bool { return other.Parent == d.Parent && other.Kind == Function })
		isElsewhere := g.Parent != d.Parent && (g.Parent != "" && !isWrapped || s.old.language == golang)
		return d.Kind != g.Kind || d.Name != g.Name || isElsewhere || s.isOverload(g, d)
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

// isOverload reports a new method of Java's that is given beside the old one of its name.
func (s *splicing) isOverload(g, d Def) bool {
	isTheOld := func(other Def) bool { return s.given.headText(other) == s.old.headText(d) }
	return s.old.language == java && !isTheOld(g) && slices.ContainsFunc(s.given.Defs, isTheOld)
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

// replace keeps the comments, the decorators, the docstring and the comma that the new definition leaves out.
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
	if !s.intent.Comments && !s.intent.AsGiven {
		text = s.old.language.withCommentsOf(s.old.Text(from, s.old.endOfComments(d)), text)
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
