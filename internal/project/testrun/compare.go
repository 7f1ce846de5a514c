package testrun

import "slices"

// Key tells a failure from the others of its run, and is the same in another run of the same code.
type Key struct {
	ID
	File, Message string
	Nth           int
}

// Key knows a test by its name, and a complaint by its file and its words, since lines move.
func (f Failure) Key() Key {
	switch {
	case f.Linted:
		return Key{File: f.File, Message: f.Message}
	case f.ID.Group == "":
		return Key{ID: f.ID, File: f.File, Nth: f.nth}
	}
	return Key{ID: f.ID, Nth: f.nth}
}

func (r Report) countCases() map[ID]int {
	counts := map[ID]int{}
	for _, c := range r.Cases {
		counts[c.ID]++
	}
	return counts
}

// NewFailures returns those of now that before does not have. renamed gives the new paths of files.
func NewFailures(before, now Report, renamed map[string]string) []Failure {
	casesBefore, casesNow := before.countCases(), now.countCases()
	exact := func(f Failure) Key {
		key := f.Key()
		if casesBefore[f.ID] != casesNow[f.ID] { // one of that name came or went, so their order says nothing
			key.Nth = 0
		}
		return key
	}
	old, added := unmatched(before.Failures, now.Failures, exact)

	inFile := func(f Failure) Key {
		if f.NotRun {
			return Key{File: f.File}
		}
		return Key{ID: ID{Name: f.ID.Name}, File: f.File, Message: f.Key().Message}
	}
	var moved []Failure
	for _, f := range old {
		if f.File = renamed[f.File]; f.File != "" {
			moved = append(moved, f)
		}
	}
	_, added = unmatched(moved, added, inFile)

	if !before.NamesAll() || !now.NamesAll() {
		return added
	}
	// A test that is gone, and a new one that fails alike, are one test under another name or in another group.
	old = slices.DeleteFunc(old, func(f Failure) bool { return f.Linted || casesNow[f.ID] > 0 })
	return slices.DeleteFunc(added, func(f Failure) bool {
		i := slices.IndexFunc(old, func(was Failure) bool {
			return (was.ID.Name == f.ID.Name || was.ID.Group == f.ID.Group && was.Message == f.Message) && was.Signature() == f.Signature()
		})
		if i < 0 || f.Linted || casesBefore[f.ID] > 0 {
			return false
		}
		old = slices.Delete(old, i, i+1)
		return true
	})
}

// unmatched pairs failures off by a key. A test that fails in more of its subtests than before is not paired.
func unmatched(before, now []Failure, key func(Failure) Key) (old, added []Failure) {
	waiting, paired := map[Key][]int{}, make([]bool, len(before))
	for i, f := range before {
		waiting[key(f)] = append(waiting[key(f)], i)
	}
	for _, f := range now {
		if same := waiting[key(f)]; len(same) > 0 && f.parts <= before[same[0]].parts {
			paired[same[0]], waiting[key(f)] = true, same[1:]
		} else {
			added = append(added, f)
		}
	}
	for i, f := range before {
		if !paired[i] {
			old = append(old, f)
		}
	}
	return old, added
}

// Gone returns the tests that passed before and that now do not run. One that only moved to another group is not among them.
func Gone(before, now Report) (gone []ID) {
	left := map[ID]int{}
	for _, c := range now.Cases {
		if c.Outcome != CaseSkipped {
			left[c.ID]++
		}
	}
	var missing []ID
	for _, c := range before.Cases {
		switch {
		case c.Outcome == CaseSkipped:
		case left[c.ID] > 0 || now.parents[c.ID]:
			left[c.ID]--
		case c.Outcome == CasePassed:
			missing = append(missing, c.ID)
		}
	}
	elsewhere := map[string]int{}
	for id, n := range left {
		elsewhere[id.Name] += max(n, 0)
	}
	for _, id := range missing {
		if elsewhere[id.Name]--; elsewhere[id.Name] < 0 {
			gone = append(gone, id)
		}
	}
	return gone
}

// Has reports whether a test ended in that way.
func (r Report) Has(id ID, outcome Outcome) bool { return slices.Contains(r.Cases, Case{id, outcome}) }

// HasBelow reports whether a test now counts only by those within it.
func (r Report) HasBelow(id ID) bool { return r.parents[id] }
