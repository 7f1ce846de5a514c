package direct

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/outline"
)

// Room is how much code a model is shown at once.
type Room struct {
	Bytes     int
	Functions int
	MostBytes int // of one part that is larger than Bytes
}

// View is the code of one prompt.
type View struct {
	task    Task
	sources []*Source
	parts   []part // that may change
	weight  float64
}

const (
	maxViews = 5
	// smallFile is the size up to which a file is shown whole.
	smallFile = 1200
	// A part is shown with a likelier one only if it has this share of that one's score, or a third of it if it is short.
	worthShowing = 0.45
	shortPart    = 300
)

// Views returns the code that the task is likely about, the likeliest first. It returns none if there is no lead.
func Views(task Task, sources []*Source, room Room) (views []*View) {
	left := slices.DeleteFunc(suspects(task, sources), func(s suspect) bool { return len(s.shownFor(task)) > room.MostBytes })
	for len(left) > 0 && len(views) < maxViews {
		v, size, best := &View{task: task, sources: sources}, 0, left[0].score
		left = slices.DeleteFunc(left, func(s suspect) bool {
			if v.showsWhole(s.Source) || s.IsNew {
				v.parts = append(v.parts, s.part)
				return true
			}
			isWorthIt := s.score >= best*worthShowing || len(s.shownFor(task)) <= shortPart && s.score >= best*worthShowing/3
			fits := isWorthIt && size+len(s.shownFor(task)) <= room.Bytes && len(v.parts) < room.Functions
			if !fits && size > 0 {
				return false
			}
			v.parts, v.weight, size = append(v.parts, s.part), v.weight+s.score*s.score, size+len(s.shownFor(task))+1
			return true
		})
		views = append(views, v)
	}
	return views
}

// showsWhole reports whether all of a source is in the prompt.
func (v *View) showsWhole(s *Source) bool {
	parts := v.partsOf(s)
	isAllNeeded := len(parts) > 0 && (parts[0].isWhole() || len(s.Content) <= smallFile || v.task.Reshapes())
	return s.Mention == Given || isAllNeeded
}

func (v *View) partsOf(s *Source) []part {
	parts := slices.DeleteFunc(slices.Clone(v.parts), func(p part) bool { return p.Source != s })
	slices.SortFunc(parts, func(a, b part) int { return a.Start - b.Start })
	return parts
}

// shown returns the sources that the prompt has something of.
func (v *View) shown() []*Source {
	return slices.DeleteFunc(slices.Clone(v.sources), func(s *Source) bool {
		return s.Mention != Given && len(v.partsOf(s)) == 0
	})
}

// Pick returns the view for an attempt, from 0. Each view gets attempts in proportion to its weight.
func Pick(views []*View, attempt int) (v *View, earlier int) {
	picked := map[*View]int{}
	for range attempt + 1 {
		v = slices.MaxFunc(views, func(a, b *View) int {
			return cmp.Compare(a.weight/float64(2*picked[a]+1), b.weight/float64(2*picked[b]+1))
		})
		picked[v]++
	}
	return v, picked[v] - 1
}

// Names returns what the model may change.
func (v *View) Names() (names []string) {
	for _, p := range v.parts {
		names = append(names, p.label())
	}
	return names
}

// code returns the part of a prompt that shows the sources.
func (v *View) code() string {
	var b strings.Builder
	for _, s := range v.shown() {
		switch {
		case s.IsNew:
			fmt.Fprintf(&b, "The file %q is new.\n\n", s.Name)
		case v.showsWhole(s):
			fmt.Fprintf(&b, "The file %q:\n%s\n\n", s.Name, fenced(s, edit.Plain(s.Content)))
		default:
			fmt.Fprintf(&b, "From the file %q:\n%s\n\n", s.Name, fenced(s, v.excerptOf(s)))
		}
	}
	return b.String()
}

// excerptOf puts the first line of its class above a method.
func (v *View) excerptOf(s *Source) string {
	var pieces []string
	var within outline.Def
	for _, p := range v.partsOf(s) {
		piece := p.shownFor(v.task)
		if outer, isInside := s.outline.ContainerOf(p.Def); isInside && outer != within {
			piece, within = s.outline.Text(outer.Head, outer.Head+1)+piece, outer
		}
		pieces = append(pieces, piece)
	}
	return strings.Join(pieces, "\n")
}

var languageNames = map[string]string{".py": "python", ".js": "javascript", ".ts": "typescript", ".rs": "rust", ".go": "go", ".java": "java"}

func fenced(s *Source, code string) string {
	opening, rest, _ := strings.Cut(text.Fenced(strings.Trim(code, "\n")), "\n")
	return opening + languageNames[path.Ext(s.Name)] + "\n" + rest
}
