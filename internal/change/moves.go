package change

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"understudy/executor"
)

// maxMoveTrials bounds the deleted files that one new file is compared with.
const maxMoveTrials = 50

// sourcesOf returns, by the path of a new file, the deleted one that it was made of: the same, or one that shares most of its lines.
func (s *Store) sourcesOf(ctx context.Context, ops Ops) (map[string]Op, error) {
	m := mover{Store: s, sources: map[string]Op{}, taken: map[string]bool{}}
	byContent, byName := map[string]Ops{}, map[string]Ops{}
	var gone, made Ops
	for _, op := range ops {
		switch {
		case op.Old.Type == executor.File && op.New.Type == executor.Absent:
			gone = append(gone, op)
			byContent[contentKey(op, op.Old)] = append(byContent[contentKey(op, op.Old)], op)
			byName[path.Base(op.Path)] = append(byName[path.Base(op.Path)], op)
		case op.Old.Type == executor.Absent && op.New.Type == executor.File:
			made = append(made, op)
		}
	}
	for _, op := range made {
		if same := byContent[contentKey(op, op.New)]; len(same) > 0 {
			m.pair(op, same[0])
			byContent[contentKey(op, op.New)] = same[1:]
		}
	}
	for _, op := range made {
		name := path.Base(op.Path)
		byName[name] = m.free(byName[name])
		if err := m.pairAlike(ctx, op, byName[name]); err != nil {
			return nil, err
		}
	}
	if gone = m.free(gone); len(gone) > maxMoveTrials || len(made)-len(m.sources) > maxMoveTrials {
		return m.sources, nil
	}
	for _, op := range made {
		if err := m.pairAlike(ctx, op, m.free(slices.Clone(gone))); err != nil {
			return nil, err
		}
	}
	return m.sources, nil
}

// targetsOf is the reverse of sourcesOf.
func (s *Store) targetsOf(ctx context.Context, ops Ops) (map[string]Op, error) {
	sources, err := s.sourcesOf(ctx, ops)
	targets := map[string]Op{}
	for _, op := range ops {
		if source, has := sources[op.Abs()]; has {
			targets[source.Abs()] = op
		}
	}
	return targets, err
}

// contentKey tells empty files apart by their names.
func contentKey(op Op, of executor.State) string {
	if of.Size == 0 {
		return path.Base(op.Path)
	}
	return of.Digest
}

type mover struct {
	*Store
	sources map[string]Op
	taken   map[string]bool
}

func (m mover) pair(made, gone Op) { m.sources[made.Abs()], m.taken[gone.Abs()] = gone, true }

func (m mover) free(gone Ops) Ops {
	return slices.DeleteFunc(gone, func(op Op) bool { return m.taken[op.Abs()] })
}

// pairAlike gives a new file that has no source yet the likeliest of some.
func (m mover) pairAlike(ctx context.Context, made Op, gone Ops) error {
	if _, has := m.sources[made.Abs()]; has || len(gone) == 0 {
		return nil
	}
	now, err := m.Content(ctx, made.New)
	if err != nil {
		return err
	}
	lines, best, most := linesOf(now), -1, minLikeness
	for i, op := range gone[:min(len(gone), maxMoveTrials)] {
		old, err := m.Content(ctx, op.Old)
		if err != nil {
			return err
		}
		if share := lines.likeness(old); share > most {
			best, most = i, share
		}
		if most > 0.9 {
			break
		}
	}
	if best >= 0 {
		m.pair(made, gone[best])
	}
	return nil
}

// minLikeness is what a moved file must pass.
const minLikeness = 0.5

// lineSet is one version of a file, to be compared with others.
type lineSet struct {
	has   map[string]bool
	bytes int
}

func linesOf(content []byte) lineSet {
	set := lineSet{has: map[string]bool{}, bytes: len(content)}
	for line := range strings.Lines(string(content)) {
		set.has[line] = true
	}
	return set
}

// likeness returns the share of the larger one's bytes that are in lines which both have.
func (set lineSet) likeness(other []byte) float64 {
	if len(other)+set.bytes == 0 {
		return 1
	}
	shared := 0
	for line := range bytes.Lines(other) {
		if set.has[string(line)] {
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(len(other), set.bytes))
}
