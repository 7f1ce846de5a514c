// Package align finds where two lists of lines differ, however often they do.
//
// It places an edit where git does, so that merges agree with git's. The libraries for Go give up
// after some edits, have no bound on time, or take several times git's memory.
package align

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/cespare/xxhash/v2"
)

// Lists returns the edits that make now of old, in order.
func Lists(old, now []string) []lcs.Diff {
	keysOf := func(items []string) []key {
		keys := make([]key, len(items))
		for i, item := range items {
			keys[i] = key(xxhash.Sum64String(item))
		}
		return keys
	}
	a, b := compare(keysOf(old), keysOf(now))
	return slices.Collect(edits(a, b, func(i, j int) bool { return old[i] == now[j] }))
}

// key stands for an item. Two items may share one.
type key uint32

// side is one list, and which of its items the other lacks.
type side struct {
	keys    []key
	changed []bool
}

func newSide(keys []key) side { return side{keys, make([]bool, len(keys))} }

func (s side) isChanged(i int) bool { return i >= 0 && i < len(s.changed) && s.changed[i] }

func compare(old, now []key) (a, b side) {
	a, b = newSide(old), newSide(now)
	sharedA, sharedB := a.sharedWith(b), b.sharedWith(a)
	newSearch(sharedA, sharedB).run()
	a.take(sharedA)
	b.take(sharedB)
	a.slide(b)
	b.slide(a)
	return a, b
}

// sharedWith marks most of the items that another list does not have at all, and returns the others.
func (s side) sharedWith(other side) side {
	const bitsPerKey = 64
	size := key(len(other.keys)+1) * bitsPerKey
	present := make([]uint64, size/64)
	for _, k := range other.keys {
		present[k%size/64] |= 1 << (k % 64)
	}
	shared := make([]key, 0, len(s.keys))
	for i, k := range s.keys {
		if s.changed[i] = present[k%size/64]&(1<<(k%64)) == 0; !s.changed[i] {
			shared = append(shared, k)
		}
	}
	return newSide(shared)
}

// take adds the marks of what sharedWith returned.
func (s side) take(shared side) {
	next := 0
	for i, isChanged := range s.changed {
		if !isChanged {
			s.changed[i] = shared.changed[next]
			next++
		}
	}
}

// edits yields the runs of marked items. It adds the pairs that only share a key.
func edits(a, b side, same func(i, j int) bool) func(yield func(lcs.Diff) bool) {
	return func(yield func(lcs.Diff) bool) {
		for i, j := 0, 0; i < len(a.keys) || j < len(b.keys); i, j = i+1, j+1 {
			d := lcs.Diff{Start: i, ReplStart: j}
			for ; ; i, j = i+1, j+1 {
				i, j = a.runEnd(i), b.runEnd(j)
				if i == len(a.keys) || same(i, j) {
					break
				}
			}
			if d.End, d.ReplEnd = i, j; (i > d.Start || j > d.ReplStart) && !yield(d) {
				return
			}
		}
	}
}

// runEnd returns the first place from i on that is not marked.
func (s side) runEnd(i int) int {
	for s.isChanged(i) {
		i++
	}
	return i
}

// runStart returns the start of the marked items right before i.
func (s side) runStart(i int) int {
	for s.isChanged(i - 1) {
		i--
	}
	return i
}
