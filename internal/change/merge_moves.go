package change

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"

	"understudy/executor"
	"understudy/internal/change/fingerprint"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// addMoves merges the files that either side has moved, and returns the change's other ops.
func (m *merger) addMoves(c *Change) (rest Ops, err error) {
	isTouched := func(op Op) bool {
		return op.Old.Type == executor.File && op.Conflict == "" && !m.result[op.Abs()].New.Same(op.Old)
	}
	var theirs map[string]Op
	if slices.ContainsFunc(c.Ops, func(op Op) bool { return op.Kind() == Delete && isTouched(op) }) {
		if theirs, err = m.targetsOf(m.ctx, c.Ops); err != nil {
			return nil, err
		}
	}
	ours := &arrivals{merger: m, change: c}
	isDone := map[string]bool{}
	for _, op := range c.Ops {
		switch target, isMoved := theirs[op.Abs()]; {
		case !isTouched(op):
		case isMoved:
			isDone[op.Abs()], isDone[target.Abs()] = true, true
			err = m.addTheirMove(op, target)
		case m.result[op.Abs()].New.Type == executor.Absent:
			isDone[op.Abs()], err = ours.follow(op)
		}
		if err != nil {
			return nil, err
		}
	}
	rest = slices.DeleteFunc(slices.Clone(c.Ops), func(op Op) bool { return isDone[op.Abs()] })
	return rest, ours.refuseStrays(rest)
}

// addTheirMove is for a file that the change moves, and that is no longer as it was.
func (m *merger) addTheirMove(gone, made Op) error {
	from, to := m.result[gone.Abs()], m.result[made.Abs()]
	ours, holder := from.New, from
	switch isGone, isTaken := ours.Type == executor.Absent, to.New.Type != executor.Absent; {
	case isGone && isTaken: // both have moved it there
		ours, holder = to.New, to
	case isGone:
		m.refuse(from, "one side moves it to "+made.Path+", and the other deletes it or moves it elsewhere")
		return nil
	case isTaken:
		m.refuse(to, "one side moves "+gone.Path+" there, and the other creates it")
		return nil
	}
	made.Old = gone.Old
	why, err := m.mergeInto(to, ours, made)
	if from.take(gone, gone.New); why != "" {
		m.refuse(holder, why)
	}
	return err
}

// arrivals are the files that ours has, and that the project lacked when a change was staged.
type arrivals struct {
	*merger
	change *Change

	isListed bool
	before   fingerprint.Listing
	files    Ops // their paths, from the change's roots
	taken    map[string]bool
}

func (a *arrivals) list() error {
	if a.isListed {
		return nil
	}
	a.isListed, a.taken = true, map[string]bool{}
	for _, op := range a.ops() {
		if op.Old.Type == executor.Absent && op.New.Type == executor.File {
			a.files = append(a.files, op)
		}
	}
	if a.change.listing == "" {
		return nil
	}
	stored, err := a.db.ReadBlob(a.ctx, a.change.listing)
	if err == nil {
		a.before, err = fingerprint.DecodeListing(stored)
	}
	for _, root := range a.change.Ops.roots() {
		for _, name := range slices.Sorted(slices.Values(fingerprint.Files(a.host.scope, root))) {
			if !a.before.Has(name) {
				a.files = append(a.files, Op{Entry: executor.Entry{Root: root, Path: name}})
			}
		}
	}
	return err
}

// follow takes an edit to where ours has moved its file, and reports whether that is known.
func (a *arrivals) follow(op Op) (isMoved bool, err error) {
	target, err := a.find(op)
	if target == nil {
		return false, err
	}
	a.taken[target.Abs()] = true
	if op.New.Type == executor.Absent {
		a.refuse(a.result[op.Abs()], "one side deletes it, and the other moves it to "+target.Path)
		return true, nil
	}
	why, err := a.mergeInto(target, target.New, op)
	if why != "" {
		a.refuse(target, why)
	}
	return true, err
}

// maxArrivals bounds the new files of other names that a missing one is compared with.
const maxArrivals = 1000

// find returns the one new file that shares the most lines with a missing one, and over half of them, or nil.
func (a *arrivals) find(op Op) (*Op, error) {
	if err := a.list(); err != nil {
		return nil, err
	}
	base, err := a.content(op.Old)
	if err != nil {
		return nil, err
	}
	namesakes := slices.DeleteFunc(slices.Clone(a.files), func(file Op) bool { return path.Base(file.Path) != path.Base(op.Path) })
	best, err := a.likeliestOf(namesakes, base)
	if best == nil && err == nil && len(base) > 0 && len(a.files) <= maxArrivals {
		return a.likeliestOf(a.files, base)
	}
	return best, err
}

func (a *arrivals) likeliestOf(files Ops, base []byte) (best *Op, err error) {
	lines, most := linesOf(base), minLikeness
	for _, file := range files {
		if a.taken[file.Abs()] || a.host.isSecret(file) {
			continue
		}
		at, err := a.at(file)
		if err != nil {
			return nil, err
		}
		if at.New.Type != executor.File || at.New.Size > 2*int64(len(base)) {
			continue
		}
		content, err := a.content(at.New)
		if errors.Is(err, fault.Denied) {
			continue
		} else if err != nil {
			return nil, err
		}
		if share := lines.likeness(content); share > most {
			best, most = at, share
		} else if share == most {
			best = nil
		}
	}
	return best, nil
}

// refuseStrays finds the new files whose folder ours has moved. They would be left behind in its old place.
func (a *arrivals) refuseStrays(ops Ops) error {
	own, judged := ops.ByPath(), map[string]bool{}
	for _, op := range ops {
		dir := Op{Entry: executor.Entry{Root: op.Root, Path: path.Dir(op.Path)}}
		if _, isOwn := own[dir.Abs()]; isOwn || op.Old.Type != executor.Absent || dir.Path == "." || judged[dir.Abs()] {
			continue
		}
		judged[dir.Abs()] = true
		at, err := a.at(dir)
		if err != nil {
			return err
		}
		if at.New.Type != executor.Absent {
			continue
		}
		if err := a.list(); err != nil {
			return err
		}
		cameFromThere := func(file Op) bool { return a.before.Has(dir.Path + "/" + path.Base(file.Path)) }
		if i := slices.IndexFunc(a.files, cameFromThere); i >= 0 {
			a.refuse(a.result[op.Abs()], "one side creates it, and the other moves its folder to "+path.Dir(a.files[i].Path))
		}
	}
	return nil
}

// saveListing stores which files some roots have, so that a merge can tell a moved file from one that was always there.
func (s *Store) saveListing(ctx context.Context, scope *policy.Scope, roots []string) (digest string, err error) {
	var files []string
	for _, root := range roots {
		files = append(files, fingerprint.Files(scope, root)...)
	}
	blobs := s.db.NewBlobWriter(ctx)
	digest, err = blobs.Save(bytes.NewReader(fingerprint.NewListing(files).Encode()))
	return digest, errors.Join(err, blobs.Flush())
}
