// Package align finds where two lists of lines differ, however often they do.
package align

import (
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// manyItems is the size of a diff at which the quick library may have given up, and called all between two edits changed.
const manyItems = 50

// Lists returns the edits that make now of old, in order.
func Lists(old, now []string) []lcs.Diff {
	quick := lcs.DiffLines(old, now)
	if size(quick) < manyItems {
		return quick
	}
	var diffs []lcs.Diff
	from := anchor{}
	for _, to := range append(anchors(old, now), anchor{len(old), len(now)}) {
		for _, d := range between(old[from.old:to.old], now[from.now:to.now]) {
			diffs = append(diffs, lcs.Diff{Start: d.Start + from.old, End: d.End + from.old, ReplStart: d.ReplStart + from.now, ReplEnd: d.ReplEnd + from.now})
		}
		from = anchor{to.old + 1, to.now + 1}
	}
	return diffs
}

// maxThorough bounds the lists that get a shortest diff, whose time can grow with the square of their length.
const maxThorough = 20_000

func between(old, now []string) []lcs.Diff {
	switch items := len(old) + len(now); {
	case slices.Equal(old, now):
		return nil
	case items < manyItems || items > maxThorough:
		return lcs.DiffLines(old, now)
	}
	return thorough(old, now)
}

func thorough(old, now []string) (diffs []lcs.Diff) {
	letters := map[string]rune{} // the library compares texts
	spell := func(items []string) (word []rune) {
		for _, item := range items {
			if letters[item] == 0 {
				letters[item] = rune(len(letters) + 1)
			}
			word = append(word, letters[item])
		}
		return word
	}
	var at anchor
	isOpen := false // the last edit goes on
	for _, d := range new(diffmatchpatch.DiffMatchPatch).DiffMainRunes(spell(old), spell(now), false) {
		n, from := utf8.RuneCountInString(d.Text), at
		if d.Type != diffmatchpatch.DiffInsert {
			at.old += n
		}
		if d.Type != diffmatchpatch.DiffDelete {
			at.now += n
		}
		switch {
		case n == 0:
		case d.Type == diffmatchpatch.DiffEqual:
			isOpen = false
		case isOpen:
			diffs[len(diffs)-1].End, diffs[len(diffs)-1].ReplEnd = at.old, at.now
		default:
			diffs, isOpen = append(diffs, lcs.Diff{Start: from.old, End: at.old, ReplStart: from.now, ReplEnd: at.now}), true
		}
	}
	return diffs
}

func size(diffs []lcs.Diff) (items int) {
	for _, d := range diffs {
		items += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	return items
}

// anchor is the two places of one item.
type anchor struct{ old, now int }

// anchors returns the longest run, in order, of the items that each list has just once.
func anchors(old, now []string) []anchor {
	inOld, inNow := onlyPlaces(old), onlyPlaces(now)
	type link struct {
		anchor
		before *link
	}
	var ends []*link // of the best run of each length
	for i, item := range old {
		j, isShared := inNow[item]
		if !isShared || j < 0 || inOld[item] < 0 {
			continue
		}
		length := sort.Search(len(ends), func(n int) bool { return ends[n].now > j })
		l := &link{anchor: anchor{i, j}}
		if length > 0 {
			l.before = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, nil)
		}
		ends[length] = l
	}
	run := make([]anchor, len(ends))
	if len(ends) > 0 {
		for n, l := len(ends)-1, ends[len(ends)-1]; l != nil; n, l = n-1, l.before {
			run[n] = l.anchor
		}
	}
	return run
}

// onlyPlaces gives -1 for an item that has several.
func onlyPlaces(items []string) map[string]int {
	places := make(map[string]int, len(items))
	for i, item := range items {
		if _, seen := places[item]; seen {
			i = -1
		}
		places[item] = i
	}
	return places
}
