package digest

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// align returns where two lists differ. The library gives up past some fifty edits, and calls
// all between them changed, so the lists are first cut at the items that each has just once.
func align(old, now []string) (diffs []lcs.Diff) {
	from := anchor{}
	for _, to := range append(anchors(old, now), anchor{len(old), len(now)}) {
		if a, b := old[from.old:to.old], now[from.now:to.now]; !slices.Equal(a, b) {
			for _, d := range between(a, b) {
				diffs = append(diffs, lcs.Diff{Start: d.Start + from.old, End: d.End + from.old, ReplStart: d.ReplStart + from.now, ReplEnd: d.ReplEnd + from.now})
			}
		}
		from = anchor{to.old + 1, to.now + 1}
	}
	return diffs
}

// manyItems is a length at which the library may give up.
const manyItems = 50

// between compares long lists of one length item by item.
func between(old, now []string) (diffs []lcs.Diff) {
	diffs = lcs.DiffLines(old, now)
	if len(old) != len(now) || len(old) < manyItems {
		return diffs
	}
	var byItem []lcs.Diff
	for i := range old {
		if last := len(byItem) - 1; old[i] != now[i] && last >= 0 && byItem[last].End == i {
			byItem[last].End, byItem[last].ReplEnd = i+1, i+1
		} else if old[i] != now[i] {
			byItem = append(byItem, lcs.Diff{Start: i, End: i + 1, ReplStart: i, ReplEnd: i + 1})
		}
	}
	if size(byItem) <= size(diffs) {
		return byItem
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
	if len(old) < manyItems && len(now) < manyItems {
		return nil
	}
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
