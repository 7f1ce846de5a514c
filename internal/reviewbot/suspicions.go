package reviewbot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/project/testfile"
	"understudy/internal/reviewbot/proof"
	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/outline"
)

// suspicion is the model's claims on one function, which one test is to settle.
type suspicion struct {
	proof.Suspicion
	function string // "" between functions
	claims   []Finding
}

// maxShown is how many bytes of the code, and of its diff, a request for a test holds.
const maxShown = 5000

// suspicions gathers claims by the function that they lie in. Those that no test can settle are set aside.
func (v *run) suspicions(ctx context.Context, claims []Finding) (all []*suspicion, err error) {
	was, now, err := v.versionsOf(ctx, v.subject.sources())
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		f := v.subject.file(claim.Path)
		switch {
		case !slices.Contains(v.subject.sources(), claim.Path):
			v.unconfirm("it is not in source code that a test can run", claim)
			continue
		case f.IsNew || f.IsDelete || f.IsRename:
			v.unconfirm("only one side has the file, so no test can run on both", claim)
			continue
		}
		s := newSuspicion(f, claim.Line, edit.Plain(string(was[claim.Path])), edit.Plain(string(now[claim.Path])))
		i := slices.IndexFunc(all, func(other *suspicion) bool { return other.Path == s.Path && other.Diff == s.Diff })
		if i < 0 {
			i, all = len(all), append(all, s)
		}
		all[i].claims = append(all[i].claims, claim)
		if !slices.Contains(all[i].Problems, claim.Message) {
			all[i].Problems = append(all[i].Problems, claim.Message)
		}
	}
	return all, nil
}

// newSuspicion takes the function around a line of the head or, with none, the lines nearby.
func newSuspicion(f *gitdiff.File, line int, was, now string) *suspicion {
	s := &suspicion{Suspicion: proof.Suspicion{Path: f.NewName}}
	first, last := line-contextLines, line+contextLines
	if def, found := functionAt(f.NewName, now, line); found {
		s.function, first, last = def.Name, def.Start+1, def.End
		s.Before = functionLike(f.NewName, was, def)
	}
	lines := slices.DeleteFunc(linesOf(f), func(l diffLine) bool { return l.number < first || l.number > last+1 })
	var diff, nearby strings.Builder
	for i, l := range lines {
		isNearEdit := slices.ContainsFunc(lines[max(i-2, 0):min(i+3, len(lines))], func(near diffLine) bool { return near.op != gitdiff.OpContext })
		if isNearEdit {
			fmt.Fprintf(&diff, "%s%s\n", l.op, l.text)
		}
		if l.op != gitdiff.OpAdd {
			nearby.WriteString(l.text + "\n")
		}
	}
	if s.Before == "" || len(s.Before) > maxShown {
		s.Before = nearby.String()
	}
	s.Before, s.Diff = text.Head(s.Before, maxShown), text.Head(diff.String(), maxShown)
	return s
}

func functionAt(name, content string, line int) (_ outline.Def, found bool) {
	if file, err := outline.Parse(name, content); err == nil {
		for _, d := range file.Defs {
			if d.Kind == outline.Function && d.Holds(line) {
				return d, true
			}
		}
	}
	return outline.Def{}, false
}

// functionLike returns the text of a function's namesake under the head of its class, or "".
func functionLike(name, content string, like outline.Def) string {
	file, err := outline.Parse(name, content)
	if err != nil {
		return ""
	}
	i := slices.IndexFunc(file.Defs, func(d outline.Def) bool { return d.Kind == like.Kind && d.Name == like.Name && d.Parent == like.Parent })
	if i < 0 {
		return ""
	}
	var head string
	if class, isMethod := file.ContainerOf(file.Defs[i]); isMethod {
		head = file.Text(class.Head, class.Head+1)
	}
	return head + file.Abridged(file.Defs[i], 8)
}

func (v *run) unconfirm(why string, claims ...Finding) {
	for _, claim := range claims {
		claim.Why = why
		v.report.Unconfirmed = append(v.report.Unconfirmed, claim)
	}
}

// announcement returns the author's words on the change: its messages, and what it adds to tests and documents.
func (s *subject) announcement() string {
	said := text.Head(s.messages, maxShown/4)
	for _, f := range s.files {
		if name := nameOf(f); !testfile.IsTest(name) && !testfile.HasExamples(name) || slices.Contains(s.sources(), name) {
			continue
		}
		for _, l := range linesOf(f) {
			if l.op == gitdiff.OpAdd {
				said += "\n" + l.text
			}
		}
	}
	return strings.TrimSpace(text.Head(said, maxShown/2))
}
