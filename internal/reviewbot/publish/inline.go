package publish

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/forge"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/render"
	"understudy/internal/text"
)

// remark is an inline comment. Its body starts with marker, which stays the same when its line moves.
type remark struct {
	forge.Inline
	marker string
}

func newRemark(at forge.Inline, body string, identity ...string) remark {
	marker := fmt.Sprintf("<!-- understudy %.8x -->", sha256.Sum256([]byte(strings.Join(identity, "\x00"))))
	at.Body = marker + "\n\n" + body
	return remark{at, marker}
}

// remarksOn leaves out what lies outside the forge's diff. canApply is set if the forge has a button for a suggestion.
func remarksOn(files []*gitdiff.File, r *reviewbot.Report, canApply bool) (remarks []remark) {
	for _, f := range r.Findings {
		if f.Quote == "" {
			continue
		}
		if at, found := locate(files, f.Path, f.Line, []string{f.Quote[1:]}, f.Quote[0] == '-'); found {
			remarks = append(remarks, newRemark(at, render.Finding(f), f.ID, f.Path, f.Quote))
		}
	}
	for _, fix := range r.Fixes {
		edits := editsOf(fix.Patch)
		for _, e := range edits {
			if at, found := locate(files, e.path, e.line, e.old, false); found {
				body := render.Suggestion(fix.Check, e.old, e.now, len(edits), canApply)
				remarks = append(remarks, newRemark(at, body, e.path, body))
			}
		}
	}
	return remarks
}

func bare(line string) string { return strings.TrimRight(line, "\r\n") }

// locate goes by the lines' text, and takes the place nearest to a number. The review may have been of a merge, whose numbers differ.
func locate(files []*gitdiff.File, path string, near int, lines []string, removed bool) (at forge.Inline, found bool) {
	distance := func(line int) int { return max(line-near, near-line) }
	isLike := func(shown gitdiff.Line, wanted string) bool {
		return bare(shown.Line) == wanted || text.Shorten(bare(shown.Line), reviewbot.MaxQuote) == wanted
	}
	for _, f := range files {
		if cmp.Or(f.NewName, f.OldName) != path {
			continue
		}
		for _, hunk := range f.TextFragments {
			first, other := int(hunk.NewPosition), gitdiff.OpDelete
			if removed {
				first, other = int(hunk.OldPosition), gitdiff.OpAdd
			}
			side := slices.DeleteFunc(slices.Clone(hunk.Lines), func(l gitdiff.Line) bool { return l.Op == other })
			for i := 0; i+len(lines) <= len(side); i++ {
				matches := slices.EqualFunc(side[i:i+len(lines)], lines, isLike) && (!removed || side[i].Op == gitdiff.OpDelete)
				if matches && distance(first+i) <= maxShift(lines) && (!found || distance(first+i) < distance(at.First)) {
					at, found = forge.Inline{Path: path, First: first + i, Last: first + i + len(lines) - 1, Removed: removed}, true
				}
			}
		}
	}
	return at, found
}

// maxShift is 0 for text as common as a lone brace, which says nothing of its place.
func maxShift(lines []string) int {
	if len(text.Squeezed(strings.Join(lines, ""))) < 12 {
		return 0
	}
	return math.MaxInt
}

// edit replaces one or more lines of the head.
type edit struct {
	path     string
	line     int
	old, now []string
}

// editsOf parts a patch at its context. What is only added comes with the line beside it.
func editsOf(patch string) (edits []edit) {
	files, _, _ := gitdiff.Parse(strings.NewReader(patch)) // the summary shows it, whatever it is
	for _, f := range files {
		for _, hunk := range f.TextFragments {
			number := int(hunk.OldPosition)
			for i := 0; i < len(hunk.Lines); {
				if hunk.Lines[i].Op == gitdiff.OpContext {
					i, number = i+1, number+1
					continue
				}
				e, start := edit{path: cmp.Or(f.OldName, f.NewName), line: number}, i
				for ; i < len(hunk.Lines) && hunk.Lines[i].Op != gitdiff.OpContext; i++ {
					if l := hunk.Lines[i]; l.Op == gitdiff.OpDelete {
						e.old, number = append(e.old, bare(l.Line)), number+1
					} else {
						e.now = append(e.now, bare(l.Line))
					}
				}
				switch {
				case e.old != nil:
				case start > 0:
					e.line, e.old = e.line-1, []string{bare(hunk.Lines[start-1].Line)}
					e.now = slices.Concat(e.old, e.now)
				case i < len(hunk.Lines):
					e.old = []string{bare(hunk.Lines[i].Line)}
					e.now = slices.Concat(e.now, e.old)
				default: // a new file
					e.path = ""
				}
				edits = append(edits, e)
			}
		}
	}
	return edits
}
