package change

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"understudy/executor"
	"understudy/internal/change/fingerprint"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// addMoves merges the files that either side has moved, and returns the change's other ops.
func (m *merger) addMoves(p portion) (rest Ops, err error) {
	isTouched := func(op Op) bool {
		return op.Old.Type == executor.File && op.Conflict == "" && !m.result[op.Abs()].New.Same(op.Old)
	}
	var theirs map[string]Op
	if slices.ContainsFunc(p.ops, func(op Op) bool { return op.Kind() == Delete && isTouched(op) }) {
		if theirs, err = m.targetsOf(m.ctx, p.ops); err != nil {
			return nil, err
		}
	}
	ours := &arrivals{merger: m, change: p.Change}
	isDone := map[string]bool{}
	for _, op := range p.ops {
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
	rest = slices.DeleteFunc(slices.Clone(p.ops), func(op Op) bool { return isDone[op.Abs()] })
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
	missing  fingerprint.Listing // of before, or of those that ours deletes
	files    Ops                 // their paths, from the change's roots
	groups   map[tail]*group
	taken    map[string]bool
}

// tail is the last so many names of a path.
type tail struct {
	names int
	text  string
}

// group is the arrivals with one tail.
type group struct {
	files    Ops
	byDigest map[string][]*Op // nil until it is needed
}

func (a *arrivals) list() (err error) {
	if a.isListed {
		return nil
	}
	a.isListed, a.taken, a.groups = true, map[string]bool{}, map[tail]*group{}
	var deleted []string
	for _, op := range a.ops() {
		if op.Old.Type == executor.Absent && op.New.Type == executor.File {
			a.files = append(a.files, op)
		} else if op.Old.Type == executor.File && op.New.Type == executor.Absent {
			deleted = append(deleted, op.Path)
		}
	}
	if a.missing = fingerprint.NewListing(deleted); a.change.listing != "" {
		err = a.listHost()
	}
	for _, file := range a.files {
		for names := range fingerprint.MaxTail + 1 {
			key := tail{names, fingerprint.Tail(file.Path, names)}
			a.groups[key] = cmp.Or(a.groups[key], &group{})
			a.groups[key].files = append(a.groups[key].files, file)
		}
	}
	return err
}

func (a *arrivals) listHost() error {
	stored, err := a.db.ReadBlob(a.ctx, a.change.listing)
	if err == nil {
		a.before, err = fingerprint.DecodeListing(stored)
	}
	var present []string
	for _, root := range a.change.Ops.roots() {
		for _, name := range slices.Sorted(slices.Values(fingerprint.Files(a.host.scope, root))) {
			if present = append(present, name); !a.before.Has(name) {
				a.files = append(a.files, Op{Entry: executor.Entry{Root: root, Path: name}})
			}
		}
	}
	a.missing = append(a.missing, a.before.Without(fingerprint.NewListing(present))...)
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
	a.followed = append(a.followed, op.Path+" to "+target.Path)
	why, err := a.mergeInto(target, target.New, op)
	if why != "" {
		a.refuse(target, why)
	}
	return true, err
}

// maxArrivals bounds the new files of other names that a missing one is compared with.
const maxArrivals = 1000

// find returns the new file that a missing one has become, or nil. It tries first those whose paths end most alike.
// One with other content counts only if no other missing file could as well have become it.
func (a *arrivals) find(op Op) (*Op, error) {
	if err := a.list(); err != nil {
		return nil, err
	}
	for names := fingerprint.MaxTail; names >= 0; names-- {
		g := a.groups[tail{names, fingerprint.Tail(op.Path, names)}]
		if g == nil || names == 0 && (op.Old.Size == 0 || len(g.files) > maxArrivals) {
			continue
		}
		if err := a.index(g); err != nil {
			return nil, err
		}
		if same := g.byDigest[op.Old.Digest]; len(same) > 0 {
			return a.nearest(same, op), nil
		}
		if a.missing.HasAlike(op.Path, names) {
			return nil, nil
		}
		if best, err := a.likeliestOf(g, op); best != nil || err != nil {
			return best, err
		}
	}
	return nil, nil
}

func (a *arrivals) index(g *group) error {
	if g.byDigest != nil {
		return nil
	}
	g.byDigest = map[string][]*Op{}
	for _, file := range g.files {
		if a.host.isSecret(file) {
			continue
		}
		at, err := a.at(file)
		if err != nil {
			return err
		}
		if at.New.Type == executor.File && !a.taken[at.Abs()] {
			g.byDigest[at.New.Digest] = append(g.byDigest[at.New.Digest], at)
		}
	}
	return nil
}

// nearest returns the one free file whose path ends in the most bytes of an op's, or nil.
func (a *arrivals) nearest(files []*Op, op Op) (best *Op) {
	most := -1
	for _, file := range files {
		shared := 0
		for shared < min(len(file.Path), len(op.Path)) && file.Path[len(file.Path)-1-shared] == op.Path[len(op.Path)-1-shared] {
			shared++
		}
		switch {
		case shared < most || a.taken[file.Abs()]:
		case shared == most:
			best = nil
		default:
			best, most = file, shared
		}
	}
	return best
}

// likeliestOf returns the one file that shares the most lines with an op's base, and over half of them, or nil.
func (a *arrivals) likeliestOf(g *group, op Op) (best *Op, err error) {
	base, err := a.content(op.Old)
	if err != nil {
		return nil, err
	}
	lines, most := linesOf(base), minLikeness
	for _, at := range slices.Concat(slices.Collect(maps.Values(g.byDigest))...) {
		if a.taken[at.Abs()] || at.New.Size > 2*int64(len(base)) {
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
func listingOf(scope *policy.Scope, roots []string) fingerprint.Listing {
	var files []string
	for _, root := range roots {
		files = append(files, fingerprint.Files(scope, root)...)
	}
	return fingerprint.NewListing(files)
}

func (s *Store) saveListing(ctx context.Context, listing fingerprint.Listing) (digest string, err error) {
	blobs := s.db.NewBlobWriter(ctx)
	digest, err = blobs.Save(bytes.NewReader(listing.Encode()))
	return digest, errors.Join(err, blobs.Flush())
}
