package layer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/sys/inode"
	"understudy/policy"
)

// Limits on one diff. A container can make any number of sparse files.
const (
	maxEntries    = 200_000
	maxTotalBytes = 4 << 30
)

// Written pairs a tree with the record of what a container wrote in it.
type Written struct {
	Tree      *Tree
	Record    Record
	Installed []Installed
	Sent      Versions // of a copy
	Witness   *Witness // or nil
	// Beside holds the records of the host's folders outside the roots, where git's may be.
	Beside []Elsewhere

	was string // the root's path in the container
}

// followed returns w with its tree where the host has that now.
func (w Written) followed() Written {
	w.was = w.Tree.Root
	if now := w.Tree.where(); now != w.was {
		tree := *w.Tree
		tree.Root, tree.scope = now, tree.scope.Moved(w.was, now)
		w.Tree = &tree
	}
	return w
}

// onHost takes a path of the container's.
func (w Written) onHost(path string) string { return policy.Rebase(path, w.was, w.Tree.Root) }

// inside is the reverse of onHost.
func (w Written) inside(path string) string { return policy.Rebase(path, w.Tree.Root, w.was) }

// Record is an Overlay or a Copy.
type Record interface {
	top(root string) (view, error)
}

// Diff compares what a stopped container wrote with the host's trees. What changed
// on the host at or after since is a conflict.
func Diff(ctx context.Context, all []Written, elsewhere []Elsewhere, since time.Time, opts executor.DiffOptions) (*executor.Diff, error) {
	if !opts.Since.IsZero() {
		since = opts.Since
	}
	diff, keep, roots := &executor.Diff{}, slices.Clone(opts.Keep), slices.Clone(opts.Roots)
	for i := range all {
		all[i] = all[i].followed()
		for j, path := range keep {
			keep[j] = all[i].onHost(path)
		}
		for j, root := range roots {
			roots[j] = all[i].onHost(root)
		}
		if w := all[i]; w.was != w.Tree.Root {
			diff.Renamed = append(diff.Renamed, executor.Renamed{From: w.was, To: w.Tree.Root})
		}
	}
	var d *differ
	compare := func(spare pathSet) error {
		d = &differ{ctx: ctx, opts: opts, since: since, filter: newFilter(keep, spare), seen: map[string][]executor.Version{}}
		d.filter.roots = roots
		return d.trees(all)
	}
	if err := compare(nil); err != nil {
		return nil, err
	}
	// A file that was only moved must not be lost: its new place is staged after all or, if it cannot be, its old one stays.
	moves, err := d.findMoves(all, elsewhere)
	if err == nil && len(moves) > 0 {
		keep = slices.AppendSeq(keep, maps.Values(moves))
		err = compare(nil)
	}
	if lost := d.notStaged(moves); err == nil && len(lost) > 0 {
		err = compare(lost)
	}
	if err != nil {
		return nil, err
	}
	diff.Entries, diff.LeftOut = d.filter.fromRoots(d.entries), d.filter.leftOut
	if diff.Overflows = d.overflows; len(d.seen) > 0 {
		diff.Seen = d.seen
	}
	if opts.RescueIn != "" {
		err = os.RemoveAll(opts.RescueIn)
	}
	var lost []string
	for i, w := range all {
		var rescueIn string
		if opts.RescueIn != "" {
			rescueIn = filepath.Join(opts.RescueIn, fmt.Sprint(i, ".git"))
		}
		refs := w.stranded(rescueIn)
		diff.Stranded = append(diff.Stranded, refs...)
		if _, absent := os.Stat(rescueIn); absent != nil {
			lost = append(lost, refs...)
		}
	}
	if n := len(lost); n > 0 {
		diff.LeftOut = append(diff.LeftOut, executor.LeftOut{Reason: reasonStranded, Count: n, Examples: lost[:min(n, maxExamples)]})
	}
	return diff, err
}

func (d *differ) trees(all []Written) error {
	for _, w := range all {
		d.Written = w
		err := atTop(w, d.filter, func(top place) error {
			d.ignoresCase = w.Tree.ignoresCase()
			_, err := d.folder(top)
			return err
		})
		if err != nil {
			return fmt.Errorf("read what was written in %s: %w", w.Tree.Root, err)
		}
	}
	return nil
}

// notStaged returns the old places of the moves whose new ones are not in the diff.
func (d *differ) notStaged(moves map[string]string) pathSet {
	if len(moves) == 0 {
		return nil
	}
	staged, lost := pathSet{}, pathSet{}
	for _, e := range d.entries {
		staged[e.Root+sep+filepath.FromSlash(e.Path)] = true
	}
	for from, to := range moves {
		if !staged[to] {
			lost[from] = true
		}
	}
	return lost
}

type differ struct {
	ctx    context.Context
	opts   executor.DiffOptions
	since  time.Time
	filter *filter

	Written     // the tree that it is at
	ignoresCase bool
	entries     []executor.Entry
	seen        map[string][]executor.Version
	bytes       int64
	overflows   bool
}

// place is one folder in the three views that a diff needs.
type place struct {
	path     string
	upper    view    // nil if the container has no folder here
	host     view    // nil if the host has none now
	start    *folder // nil if the host had none at the start
	opaque   bool    // the container sees nothing of the host's folder
	replaced bool    // the host's folder is not the one that it had at the start
	rules    rules
}

// outcome sums up the entries of a folder.
type outcome struct {
	staged  bool // some are in the diff
	leftOut bool // some were written but are not
	remains bool // some of the host's stay, though the container has none of them
}

// atTop visits a root, unless nothing was written in it.
func atTop(w Written, f *filter, visit func(top place) error) error {
	upper, err := w.Record.top(w.was)
	if err != nil {
		return err
	}
	defer upper.Close()
	if names, err := upper.names(); len(names) == 0 {
		return err
	}
	host, err := os.OpenRoot(w.Tree.Source())
	if err != nil {
		return err
	}
	defer host.Close()
	return visit(place{path: w.Tree.Root, upper: upper, host: diskView{host}, start: w.Tree.top, rules: f.enterTree(w)})
}

func (d *differ) folder(p place) (sum outcome, err error) {
	var names []string
	for i, dir := range []view{p.upper, p.host} {
		if dir == nil || i == 1 && !p.opaque {
			continue
		}
		listed, err := dir.names()
		if err != nil {
			return sum, err
		}
		names = append(names, listed...)
	}
	slices.Sort(names)
	p.rules = p.rules.with(p)
	var clashes map[string]bool
	if d.ignoresCase && p.start != nil {
		clashes = clashing(names, p.start.names)
	} else if d.ignoresCase {
		clashes = clashing(names)
	}
	for _, name := range slices.Compact(names) {
		if clashes[name] { // to stage one half of such a rename would lose the file
			d.filter.report(reasonCase, p.path+sep+name)
			sum.leftOut, sum.remains = true, sum.remains || p.start.has(name)
			continue
		}
		one, err := d.entry(p, name)
		if err != nil {
			return sum, err
		}
		sum = outcome{sum.staged || one.staged, sum.leftOut || one.leftOut, sum.remains || one.remains}
	}
	return sum, d.ctx.Err()
}

func (d *differ) entry(p place, name string) (outcome, error) {
	old, err := look(p.host, name)
	if err != nil {
		return outcome{}, err
	}
	now, err := look(p.upper, name)
	if err != nil {
		return outcome{}, err
	}
	if old.typ == executor.Absent && now.typ == executor.Absent {
		return outcome{}, nil
	}
	path := p.path + sep + name
	if d.filter.omits(p, path, old, now, d.opts.MaxFileBytes) {
		return outcome{leftOut: true, remains: old.typ != executor.Absent}, nil
	}

	at := len(d.entries) // a folder goes before its entries, though they decide whether it goes in
	beyond := d.filter.isBeyond(path)
	forbidden := beyond || d.opts.Only != nil && !d.opts.Only(d.inside(path))
	var inside outcome
	if forbidden && old.typ != now.typ && (old.typ == executor.Dir || now.typ == executor.Dir) && old.typ != executor.Absent && now.typ != executor.Absent {
		return d.forbid(path, old), nil // a file for a folder, or the reverse: nothing in that can go in either
	}
	if old.typ == executor.Dir || now.typ == executor.Dir {
		if inside, err = d.descend(p, name, old, now); err != nil {
			return inside, err
		}
	}
	if err := errors.Join(old.load(), now.load()); err != nil {
		return inside, err
	}
	differs, err := d.differs(path, old, now, p.start.has(name), inside)
	if err != nil || !differs {
		return inside, err
	}
	if forbidden && (beyond || !inside.staged) {
		return d.forbid(path, old), nil
	}
	isNewOnHost := d.Tree.frozen == "" && old.typ == executor.File && (old.changedSince(d.since) || !p.start.has(name) || p.replaced)
	if d.filter.omitsContent(path, old, now, isNewOnHost) {
		return outcome{leftOut: true, remains: old.typ != executor.Absent}, nil
	}
	if !d.filter.keep[path] && isUnfiltered(old, now) {
		d.filter.report(reasonUnfiltered, path)
		return outcome{leftOut: true, remains: old.typ != executor.Absent}, nil
	}
	if most := d.opts.MaxTotalBytes; most > 0 && now.typ == executor.File && d.bytes+now.size > most {
		d.overflows = true
		d.filter.report(reasonTotal, path)
		return outcome{leftOut: true, remains: old.typ != executor.Absent}, nil
	}
	e := executor.Entry{Root: d.Tree.Root, Path: filepath.ToSlash(path[len(d.Tree.Root)+1:])}
	if e.Old, e.New, err = d.states(old, now); err != nil {
		return inside, err
	}
	if e.Conflict = d.conflict(p, name, old); e.Conflict == "" && inside.remains && old.typ == executor.Dir {
		e.Conflict = "is a folder that holds files outside this change"
	}
	if e.Conflict != "" && old.typ == executor.File && p.start.has(name) && !p.replaced && d.Witness != nil {
		d.seen[path] = d.Witness.seen(d.inside(path), d.since, old, now)
	}
	if d.entries = slices.Insert(d.entries, at, e); len(d.entries) > maxEntries || d.bytes > maxTotalBytes {
		return inside, fmt.Errorf("a change holds at most %d files and %d GiB; have git ignore what is generated", maxEntries, maxTotalBytes>>30)
	}
	return outcome{staged: true}, nil
}

func (d *differ) forbid(path string, old side) outcome {
	if d.filter.isBeyond(path) {
		d.filter.report(reasonBeyond, path)
	} else {
		d.filter.report(reasonOnly, path)
	}
	return outcome{leftOut: true, remains: old.typ != executor.Absent}
}

func (d *differ) descend(p place, name string, old, now side) (_ outcome, err error) {
	sub := place{path: p.path + sep + name, start: p.start.sub(name), opaque: true, replaced: p.replaced}
	sub.rules = p.rules.enter(sub.path)
	if old.typ == executor.Dir {
		if sub.host, err = p.host.enter(old); err != nil {
			return outcome{}, err
		}
		defer sub.host.Close()
		sub.replaced = p.replaced || sub.start != nil && sub.start.ino != inode.Of(old.info).Ino
	}
	if now.typ == executor.Dir {
		if sub.upper, err = p.upper.enter(now); err != nil {
			return outcome{}, err
		}
		defer sub.upper.Close()
		if sub.opaque, err = sub.upper.whole(); err != nil {
			return outcome{}, fmt.Errorf("%s: %w", sub.path, err)
		}
		sub.opaque = (sub.opaque || p.opaque) && sub.start != nil
	}
	return d.folder(sub)
}

// differs reports whether a path itself belongs in the diff.
func (d *differ) differs(path string, old, now side, existed bool, inside outcome) (bool, error) {
	switch {
	case old.typ == executor.Absent && now.typ == executor.Dir:
		return inside.staged || !inside.leftOut && !existed, nil
	case old.typ == executor.Dir && now.typ == executor.Absent:
		return !inside.remains, nil
	case old.typ != now.typ:
		return true, nil
	}
	before, after := old.mode, now.mode
	if old.typ == executor.File && (before^after)&0o100 != 0 {
		return true, nil
	}
	same, err := sameContent(old, now)
	if same && before != after {
		d.filter.report(reasonMode, path)
	}
	return !same, err
}

func (d *differ) states(old, now side) (before, after executor.State, err error) {
	if before, err = old.save(d.opts.Save); err != nil {
		return before, after, err
	}
	if after, err = now.save(d.opts.Save); err != nil {
		return before, after, err
	}
	d.bytes += after.Size
	switch {
	case before.Type == executor.File && after.Type == executor.File:
		after.Mode = executor.WithExecutable(before.Mode, after.Executable())
	case after.Type == executor.File:
		after.Mode = executor.WithExecutable(after.Mode&0o664|0o400, after.Executable())
	case after.Type == executor.Dir:
		after.Mode = after.Mode&0o775 | 0o700
	}
	return before, after, nil
}

// conflict looks at the host again, since it may have changed while it was read.
func (d *differ) conflict(p place, name string, old side) string {
	if d.Tree.frozen != "" {
		return ""
	}
	again, err := look(p.host, name)
	switch existed := p.start.has(name); {
	case existed && old.typ == executor.Absent:
		return "was removed on the host during the run"
	case !existed && old.typ != executor.Absent:
		return "was created on the host during the run"
	case err != nil, again.typ != old.typ, existed && (p.replaced || (p.start.sub(name) != nil) != (old.typ == executor.Dir)),
		existed && old.typ != executor.Dir && (again.changedSince(d.since) || d.Sent.differs(d.inside(p.path+sep+name), again.info)):
		return "was changed on the host during the run"
	}
	return ""
}
