package align

// run is some marked items of a side, and those of the other side that stand between the same two shared items. Either may be empty.
type run struct {
	own, other           side
	start, end           int
	otherStart, otherEnd int
}

// slide moves each run of edits among equal lines to its usual place: joined with any run that it can
// reach, and then opposite an edit of the other side, or else as late as it can be.
func (s side) slide(other side) {
	r := run{own: s, other: other}
	for ; r.start <= len(s.keys); r.start, r.otherStart = r.end+1, r.otherEnd+1 {
		r.end, r.otherEnd = s.runEnd(r.start), other.runEnd(r.otherStart)
		if r.end > r.start {
			r.settle()
		}
	}
}

func (r *run) settle() {
	opposite := -1 // the last end at which the other side has an edit too
	for size := 0; size != r.end-r.start; {
		size, opposite = r.end-r.start, -1
		for r.canGoUp() {
			r.up()
		}
		for {
			if r.otherEnd > r.otherStart {
				opposite = r.end
			}
			if !r.canGoDown() {
				break
			}
			r.down()
		}
	}
	for opposite >= 0 && r.end > opposite {
		r.up()
	}
}

func (r *run) canGoUp() bool { return r.start > 0 && r.own.keys[r.start-1] == r.own.keys[r.end-1] }

func (r *run) canGoDown() bool {
	return r.end < len(r.own.keys) && r.own.keys[r.start] == r.own.keys[r.end]
}

func (r *run) up() {
	r.own.changed[r.start-1], r.own.changed[r.end-1] = true, false
	r.start, r.end = r.own.runStart(r.start), r.end-1
	r.otherEnd = r.otherStart - 1
	r.otherStart = r.other.runStart(r.otherEnd)
}

func (r *run) down() {
	r.own.changed[r.start], r.own.changed[r.end] = false, true
	r.start, r.end = r.start+1, r.own.runEnd(r.end)
	r.otherStart = r.otherEnd + 1
	r.otherEnd = r.other.runEnd(r.otherStart)
}
