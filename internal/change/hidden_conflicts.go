package change

import (
	"context"
	"slices"
)

// Why a commit with no merge would take back what the user has done, though each file is as the change found it or leaves it.
const (
	takenBack   = "no longer has an edit that was committed, and that this change has too"
	sourceIsOut = "is made of a file that was removed meanwhile"
)

// withHiddenConflicts returns a portion's ops with those marked.
// It adds one for each file that the portion takes back from a change which has since been committed.
func (s *Store) withHiddenConflicts(ctx context.Context, p portion) (Ops, error) {
	own, altered, err := s.ownOps(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	orphans, err := s.orphansOf(ctx, p.ops)
	if len(altered)+len(orphans) == 0 {
		return p.ops, err
	}
	var reversals Ops
	for _, op := range own {
		if was, is := altered[op.Abs()]; is && was.Old.Same(was.New) && !op.IsFolder() {
			reversals = append(reversals, was)
		}
	}
	ops := slices.Clone(p.ops)
	for i, op := range ops {
		if _, is := altered[op.Abs()]; is && !op.IsFolder() {
			ops[i].Conflict = takenBack
		} else if orphans[op.Abs()] && op.Conflict == "" {
			ops[i].Conflict = sourceIsOut
		}
	}
	return ops.Over(reversals), err
}

// orphansOf returns the paths to which the ops move a file that the host no longer has.
func (s *Store) orphansOf(ctx context.Context, ops Ops) (map[string]bool, error) {
	t := newTree()
	defer t.close()
	isGone := func(op Op) bool {
		if op.Kind() != Delete || op.IsFolder() {
			return false
		}
		e, err := t.look(op.Root, op.Path)
		return err == nil && e.info == nil
	}
	if !slices.ContainsFunc(ops, isGone) {
		return nil, nil
	}
	sources, err := s.sourcesOf(ctx, ops)
	orphans := map[string]bool{}
	for target, source := range sources {
		orphans[target] = isGone(source)
	}
	return orphans, err
}
