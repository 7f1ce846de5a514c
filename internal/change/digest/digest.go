// Package digest tells a change in few words, with no model: each edit that repeats once, and then every other in full.
//
// Each line that differs is in exactly one group, or in the rest.
package digest

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"understudy/internal/text"
	"understudy/internal/text/align"
)

// File is one file's two versions, as text. One that is absent is empty.
type File struct {
	Name     string // with slashes
	From     string // the name that it had, if that was another
	Old, New string
	Verbatim bool         // it is in no group
	Remark   string       // what its lines do not show, such as that it is new
	Within   []text.Range // if set, only the edits at these lines of New count
}

// Digest gathers files. The zero Digest is ready.
type Digest struct {
	files       []*file
	spaces      group
	changesEnds bool // some of those are of line ends
}

// file holds the blocks that no group has taken.
type file struct {
	name, from, remark string
	blocks             []block
	whole              []block // in place of those, if no group may take any of it
}

// block is some lines, and those that took their place.
type block struct {
	old, now     []string
	oldAt, nowAt int // of the first, from 0
}

func (b block) slice(d lcs.Diff) block {
	return block{b.old[d.Start:d.End], b.now[d.ReplStart:d.ReplEnd], b.oldAt + d.Start, b.nowAt + d.ReplStart}
}

func (b block) changesEnds() bool {
	isCRLF := func(line string) bool { return strings.HasSuffix(line, "\r\n") }
	return len(b.old) > 0 && len(b.now) > 0 && slices.ContainsFunc(b.old, isCRLF) != slices.ContainsFunc(b.now, isCRLF)
}

// place is a line of a file's new version, from 1.
type place struct {
	name string
	line int
}

// group is one edit, and where it was made.
type group struct {
	edit   string
	unit   string
	places []place
}

// Add takes a file in.
func (d *Digest) Add(f File) {
	whole := block{old: slices.Collect(strings.Lines(f.Old)), now: slices.Collect(strings.Lines(f.New))}
	added := &file{name: f.Name, from: f.From, remark: f.Remark}
	d.files = append(d.files, added)
	if f.Verbatim || f.Old == "" || f.New == "" {
		if f.Old != f.New {
			added.whole = []block{whole}
		}
		return
	}
	spacing := spacingOf(f.Name, whole)
	for _, b := range differing(whole) {
		isAt := text.Range{First: b.nowAt + min(len(b.now), 1), Last: b.nowAt + max(len(b.now), 1)}.Overlaps
		if len(f.Within) > 0 && !slices.ContainsFunc(f.Within, isAt) {
			continue
		}
		rest, respaced := spacing.part(b)
		d.changesEnds = d.changesEnds || len(respaced) > 0 && b.changesEnds()
		for _, line := range respaced {
			d.spaces.places = append(d.spaces.places, place{f.Name, line + 1})
		}
		added.blocks = append(added.blocks, rest...)
	}
}

// differing returns the blocks of a diff.
func differing(whole block) (blocks []block) {
	for _, diff := range align.Lists(whole.old, whole.now) {
		b := whole.slice(diff)
		b.old, b.now = slices.Clone(b.old), slices.Clone(b.now) // so that the other lines are not kept
		blocks = append(blocks, b)
	}
	return blocks
}

// String returns the digest. No file may be added afterwards.
func (d *Digest) String() string {
	groups := slices.Concat(takeSubstitutions(d.files), takeRepeats(d.files))
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.places) - len(a.places) })
	if d.spaces.edit, d.spaces.unit = "only whitespace changed", "line"; len(d.spaces.places) > 0 {
		groups = append(groups, &d.spaces)
	}
	if d.changesEnds {
		d.spaces.edit += ", line ends among it"
	}
	var b strings.Builder
	b.WriteString(takeMoves(d.files))
	for _, g := range groups {
		b.WriteString(g.String())
	}
	for _, f := range d.files {
		f.write(&b)
	}
	return b.String()
}

// maxNamedPlaces is how many places a group lists. Of more, it gives the folder.
const maxNamedPlaces = 4

func (g *group) String() string {
	var names, places []string
	for _, p := range g.places {
		if len(names) == 0 || names[len(names)-1] != p.name {
			names = append(names, p.name)
		}
		if len(g.places) <= maxNamedPlaces {
			places = append(places, fmt.Sprintf("%s:%d", shown(p.name), p.line))
		}
	}
	where := strings.Join(slices.Compact(places), ", ")
	if where == "" {
		where = holderOf(names)
	}
	head, lines, _ := strings.Cut(g.edit, "\n")
	if where != "" {
		head += " (" + where + ")"
	}
	return fmt.Sprintf("%s in %s: %s\n%s", text.Count(len(g.places), g.unit), text.Count(len(names), "file"), head, lines)
}

// holderOf names the one file, or the folder that holds them all unless that is the top.
func holderOf(names []string) string {
	holder := names[0]
	for _, name := range names {
		for holder != "." && name != holder && !strings.HasPrefix(name, holder+"/") {
			holder = path.Dir(holder)
		}
	}
	switch {
	case holder == ".":
		return ""
	case len(names) == 1:
		return shown(holder)
	}
	return shown(holder + "/")
}

// shown quotes a name that could pass for more of the digest.
func shown(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

func (f *file) write(w *strings.Builder) {
	blocks := slices.Concat(f.whole, f.blocks)
	if len(blocks) == 0 && f.remark == "" {
		return
	}
	w.WriteString("=== " + shown(f.name))
	if f.remark != "" {
		w.WriteString(": " + f.remark)
	}
	w.WriteByte('\n')
	for _, b := range blocks {
		fmt.Fprintf(w, "@@ -%d +%d @@\n%s", b.oldAt+1, b.nowAt+1, b.lines())
	}
}

// lines returns the block as a patch has it.
func (b block) lines() string {
	var w strings.Builder
	write := func(sign string, lines []string) {
		for _, line := range lines {
			if w.WriteString(sign + line); !strings.HasSuffix(line, "\n") {
				w.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	write("-", b.old)
	write("+", b.now)
	return w.String()
}

// takeRepeats groups the blocks that are alike, as where one line was added to many files.
func takeRepeats(files []*file) (groups []*group) {
	counts, byLines := map[string]int{}, map[string]*group{}
	for _, f := range files {
		for _, b := range f.blocks {
			counts[b.lines()]++
		}
	}
	for _, f := range files {
		f.blocks = slices.DeleteFunc(f.blocks, func(b block) bool {
			lines := b.lines()
			if counts[lines] < minRepeats {
				return false
			}
			g := cmp.Or(byLines[lines], &group{edit: "the same edit\n" + lines, unit: "place"})
			if g.places = append(g.places, place{f.name, b.nowAt + 1}); byLines[lines] == nil {
				byLines[lines], groups = g, append(groups, g)
			}
			return true
		})
	}
	return groups
}

// minRepeats is the least number of blocks that are told as one. Two short ones are clearer in their places.
const minRepeats = 3
