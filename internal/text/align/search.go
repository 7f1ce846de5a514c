package align

import "math"

// search marks the fewest items of two lists that leave them equal. The method is that of section 4b in
// Myers, "An O(ND) Difference Algorithm and Its Variations" (1986), with a bound on the work for each cut.
type search struct {
	a, b     side
	maxEdits int // that one cut looks past, from either end
	forth    front
	back     front
}

// point is a place in both lists.
type point struct{ x, y int }

// box is the part of both lists between two points.
type box struct{ from, to point }

func newSearch(a, b side) *search {
	items := len(a.keys) + len(b.keys)
	maxEdits := min(items+1, max(256, int(math.Sqrt(float64(items)))))
	return &search{a: a, b: b, maxEdits: maxEdits, forth: newFront(maxEdits), back: newFront(maxEdits)}
}

func (s *search) run() {
	all := s.trimmed(box{to: point{len(s.a.keys), len(s.b.keys)}})
	if !all.isFlat() {
		if _, isBest := s.cut(all); !isBest { // a guess would miss a long block that has moved
			for _, at := range s.anchors(all) {
				s.mark(box{all.from, at})
				all.from = point{at.x + 1, at.y + 1}
			}
		}
	}
	s.mark(all)
}

func (b box) isFlat() bool { return b.from.x == b.to.x || b.from.y == b.to.y }

func (s *search) trimmed(in box) box {
	for !in.isFlat() && s.a.keys[in.from.x] == s.b.keys[in.from.y] {
		in.from = point{in.from.x + 1, in.from.y + 1}
	}
	for !in.isFlat() && s.a.keys[in.to.x-1] == s.b.keys[in.to.y-1] {
		in.to = point{in.to.x - 1, in.to.y - 1}
	}
	return in
}

func (s *search) mark(in box) {
	for in = s.trimmed(in); !in.isFlat(); in = s.trimmed(in) {
		at, _ := s.cut(in)
		s.mark(box{in.from, at})
		in.from = at
	}
	for x := in.from.x; x < in.to.x; x++ {
		s.a.changed[x] = true
	}
	for y := in.from.y; y < in.to.y; y++ {
		s.b.changed[y] = true
	}
}

// front holds, for each diagonal x-y from low to high in steps of two, the furthest x that so many edits reach.
type front struct {
	reach     []int
	origin    int // the diagonal at the start of reach
	low, high int
}

func newFront(maxEdits int) front { return front{reach: make([]int, 2*maxEdits+5)} }

func (f *front) begin(at point) {
	f.low, f.high = at.x-at.y, at.x-at.y
	f.origin = f.low - len(f.reach)/2
	f.reach[f.low-f.origin] = at.x
}

// widen makes room for one more edit, within a box. The diagonals beyond get a reach that is never chosen.
func (f *front) widen(in box, never int) {
	if f.low--; f.low < in.from.x-in.to.y {
		f.low += 2
	} else {
		f.reach[f.low-1-f.origin] = never
	}
	if f.high++; f.high > in.to.x-in.from.y {
		f.high -= 2
	} else {
		f.reach[f.high+1-f.origin] = never
	}
}

func (f *front) has(diagonal int) bool {
	return f.low <= diagonal && diagonal <= f.high && (diagonal-f.low)%2 == 0
}

func (f *front) at(diagonal int) point {
	x := f.reach[diagonal-f.origin]
	return point{x, x - diagonal}
}

// cut returns a point inside a trimmed box, and whether a shortest way through the box surely has it.
func (s *search) cut(in box) (at point, isBest bool) {
	s.forth.begin(in.from)
	s.back.begin(in.to)
	for range s.maxEdits {
		if at, met := s.advance(in); met {
			return at, true
		}
		if at, met := s.retreat(in); met {
			return at, true
		}
	}
	return s.furthest(in), false
}

func (s *search) advance(in box) (at point, met bool) {
	f, a, b := &s.forth, s.a.keys[:in.to.x], s.b.keys[:in.to.y]
	f.widen(in, -1)
	for k := f.high; k >= f.low; k -= 2 {
		i := k - f.origin
		x := min(max(f.reach[i-1]+1, f.reach[i+1]), len(a), len(b)+k)
		for x < len(a) && x-k < len(b) && a[x] == b[x-k] {
			x++
		}
		if f.reach[i] = x; s.back.has(k) && s.back.at(k).x <= x {
			return f.at(k), true
		}
	}
	return point{}, false
}

func (s *search) retreat(in box) (at point, met bool) {
	f, a, b := &s.back, s.a.keys, s.b.keys
	f.widen(in, math.MaxInt)
	for k := f.high; k >= f.low; k -= 2 {
		i, least := k-f.origin, max(in.from.x, in.from.y+k)
		x := max(min(f.reach[i-1], f.reach[i+1]-1), least)
		for x > least && a[x-1] == b[x-k-1] {
			x--
		}
		if f.reach[i] = x; s.forth.has(k) && s.forth.at(k).x >= x {
			return f.at(k), true
		}
	}
	return point{}, false
}

// furthest returns the point of either front that has the most items behind it.
func (s *search) furthest(in box) (best point) {
	most := 0
	consider := func(p point, behind int) {
		if behind > most {
			best, most = p, behind
		}
	}
	for k := s.forth.high; k >= s.forth.low; k -= 2 {
		p := s.forth.at(k)
		consider(p, p.x-in.from.x+p.y-in.from.y)
	}
	for k := s.back.high; k >= s.back.low; k -= 2 {
		p := s.back.at(k)
		consider(p, in.to.x-p.x+in.to.y-p.y)
	}
	return best
}
