package direct

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
	"understudy/internal/text/rank"
)

// part is one definition of a source or, with the zero Def, all of it.
type part struct {
	*Source
	outline.Def
}

func (p part) isWhole() bool { return p.Kind == 0 }

func (p part) text() string {
	if p.isWhole() {
		return p.Content
	}
	return p.outline.Text(p.Doc, p.End)
}

// docLines is how much of a long comment or docstring a model is shown.
const docLines = 10

// shownFor returns its text for a prompt.
func (p part) shownFor(task Task) string {
	if p.isWhole() || task.isAboutComments() {
		return p.text()
	}
	return p.outline.Abridged(p.Def, docLines)
}

func (p part) label() string {
	switch {
	case p.isWhole():
		return p.Source.Name
	case p.Parent != "":
		return p.Parent + "." + p.Def.Name
	}
	return p.Def.Name
}

// suspect is a part that may have to change.
type suspect struct {
	part
	score float64
}

// What speaks for a part, by weight.
const (
	inRange     = 30
	inTask      = 12
	inStack     = 10
	inStatement = 7
	inTestName  = 6
	inSetting   = 4
	inMessage   = 2
	likeWords   = 6 // at most
	inNamedFile = 3

	// A function passes so much of its weight to those that it calls, for so many calls deep.
	passedOn = 0.6
	maxCalls = 4
)

// index is the parts that may be changed.
type index struct {
	parts  []part
	byName map[string][]part
}

func newIndex(sources []*Source) index {
	x := index{byName: map[string][]part{}}
	for _, s := range sources {
		if !s.Writable {
			continue
		}
		had := len(x.parts)
		for _, d := range s.defs() {
			if d.Kind == outline.Import || s.isTest(d) {
				continue
			}
			for _, name := range d.Names() {
				x.byName[name] = append(x.byName[name], part{s, d})
			}
			if d.Kind != outline.Container {
				x.parts = append(x.parts, part{s, d})
			}
		}
		if len(x.parts) == had {
			x.parts = append(x.parts, part{Source: s})
		}
	}
	return x
}

// weights is for the evidence of one test. A part has the greatest that any gives it.
type weights map[part]float64

func (w weights) raise(p part, to float64) { w[p] = max(w[p], to) }

var constructors = []string{"__init__", "__new__", "__post_init__", "constructor", "new"}

// use matches a name, with what shows it to be a member, or to be called.
var use = lazy.Compile(`(\.|::)?([\pL_$][\pL\w$]*)(\()?`)

// mention weighs the parts that some code names. A variable is not the method of its name.
func (x index) mention(w weights, code string, weight float64, in *Source) {
	for _, m := range use.FindAllStringSubmatch(code, -1) {
		isMember, name, isCall := m[1] != "", m[2], m[3] != ""
		x.credit(w, slices.DeleteFunc(slices.Clone(x.byName[name]), func(p part) bool {
			return p.Kind == outline.Function && p.Parent != "" && !isMember && !isCall
		}), weight, in)
	}
}

// credit shares a weight among parts of one name, unless some are in the file that names them.
func (x index) credit(w weights, namesakes []part, weight float64, in *Source) {
	if near := slices.DeleteFunc(slices.Clone(namesakes), func(p part) bool { return p.Source != in }); len(near) > 0 {
		namesakes = near
	}
	share := weight / math.Sqrt(float64(len(namesakes)))
	for _, p := range namesakes {
		if p.Kind != outline.Container {
			w.raise(p, share)
			continue
		}
		for _, d := range p.defs() {
			switch {
			case d.Parent != p.Def.Name || d.Kind != outline.Function:
			case d.Name == d.Parent || slices.Contains(constructors, d.Name):
				w.raise(part{p.Source, d}, share/2)
			default:
				w.raise(part{p.Source, d}, share/8)
			}
		}
	}
}

// follow passes weight on to what the parts call.
func (x index) follow(w weights) {
	for range maxCalls {
		callers := make([]suspect, 0, len(w))
		for p, weight := range w {
			callers = append(callers, suspect{p, weight})
		}
		for _, caller := range callers {
			if !caller.isWhole() && caller.score >= 1 {
				x.mention(w, caller.outline.Code(caller.Head, caller.End), caller.score*passedOn, caller.Source)
			}
		}
	}
}

func (x index) weigh(task Task, c clue) weights {
	w := weights{}
	for name, namesakes := range x.byName {
		if strings.Contains(task.Text, name) && task.names(name) {
			x.credit(w, namesakes, inTask, mentionedAmong(namesakes))
		}
		if len(name) > 2 && strings.Contains(squeezed(c.test), squeezed(name)) {
			x.credit(w, namesakes, inTestName*min(float64(len(name))/8, 1), nil)
		}
	}
	for depth, at := range c.frames {
		for _, p := range x.parts {
			if p.Source == at.Source && (p.isWhole() || p.Holds(at.line)) {
				w.raise(p, inStack*math.Pow(0.8, float64(depth)))
			}
		}
	}
	for _, p := range x.parts {
		if slices.ContainsFunc(p.PointedAt, text.Range{First: p.Doc + 1, Last: p.End}.Overlaps) {
			w.raise(p, inRange)
		}
	}
	x.mention(w, strings.Join(c.statement, "\n"), inStatement, nil)
	x.mention(w, strings.Join(c.setting, "\n"), inSetting, nil)
	x.mention(w, c.message+"\n"+task.Context, inMessage, nil)
	x.follow(w)
	return w
}

// mentionedAmong returns the file of one of the parts that the caller pointed at, or nil.
func mentionedAmong(parts []part) *Source {
	for _, p := range parts {
		if p.Mention != Unmentioned {
			return p.Source
		}
	}
	return nil
}

func squeezed(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// suspects returns the likeliest first.
func suspects(task Task, sources []*Source) (all []suspect) {
	x, clues := newIndex(sources), task.Failure.clues(sources)
	if len(clues) == 0 {
		clues = []clue{{}}
	}
	scores, words := weights{}, task.Text
	for _, c := range clues {
		words += " " + c.test
		for p, weight := range x.weigh(task, c) {
			scores[p] += weight / float64(len(clues))
		}
	}
	for _, hit := range rank.Best(words, x.parts, func(p part) rank.Text { return rank.Text{Title: p.label(), Summary: path.Base(p.Path), Body: p.text()} }) {
		scores[hit.Item] += likeWords * hit.Score
	}
	for _, p := range x.parts {
		score := scores[p] * p.substance()
		if p.Mention != Unmentioned {
			score = 2*score + inNamedFile
		} else if slices.ContainsFunc(clues, func(c clue) bool { return sourceFor([]*Source{p.Source}, cmp.Or(c.sources...)) != nil }) {
			score *= 1.5
		}
		if score >= 1 {
			all = append(all, suspect{p, score})
		}
	}
	slices.SortStableFunc(all, func(a, b suspect) int { return cmp.Compare(b.score, a.score) })
	return all
}

var declaresType = lazy.Compile(`^(export |pub(\(\w+\))? )?(type|struct|enum|interface) `)

// substance is low for a part with little room for a fault, such as a function that only calls another.
func (p part) substance() float64 {
	if p.isWhole() {
		return 1
	}
	if declaresType.MatchString(p.outline.Code(p.Head, p.Head+1)) {
		return 0.3
	}
	lines := 0
	for line := range strings.Lines(p.outline.Code(p.Head, p.End)) {
		if identifier.MatchString(line) {
			lines++
		}
	}
	return min(0.4+float64(lines)/10, 1)
}
