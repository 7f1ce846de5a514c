package align

import (
	"slices"
	"sort"
)

// anchors returns the longest run, in order, of the items that each list has just once.
// It returns none if they are too few to show how the lists lie.
func (s *search) anchors(in box) []point {
	old, now := s.a.keys[in.from.x:in.to.x], s.b.keys[in.from.y:in.to.y]
	inOld, inNow := onlyPlaces(old), onlyPlaces(now)
	before := make([]int32, len(old)) // for an item of a run, the one before it
	var ends []point                  // of the best run of each length
	for x, item := range old {
		y, isShared := inNow[item]
		if !isShared || y < 0 || inOld[item] < 0 {
			continue
		}
		length := sort.Search(len(ends), func(n int) bool { return ends[n].y > int(y) })
		if length > 0 {
			before[x] = int32(ends[length-1].x)
		}
		if length == len(ends) {
			ends = append(ends, point{})
		}
		ends[length] = point{x, int(y)}
	}
	if len(ends) <= min(len(old), len(now))/10 {
		return nil
	}
	x := ends[len(ends)-1].x
	for n := range slices.Backward(ends) {
		ends[n] = point{in.from.x + x, in.from.y + int(inNow[old[x]])}
		x = int(before[x])
	}
	return ends
}

// onlyPlaces gives -1 for an item that has several.
func onlyPlaces(items []key) map[key]int32 {
	places := map[key]int32{}
	for i, item := range items {
		if _, seen := places[item]; seen {
			i = -1
		}
		places[item] = int32(i)
	}
	return places
}
