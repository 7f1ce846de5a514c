package change

import (
	"context"
	"path"
	"slices"
	"strings"

	"understudy/executor"
)

// maxMoveTrials bounds the deleted files that one new file is compared with.
const maxMoveTrials = 50

// sourcesOf returns, by the id of a new file, the deleted one that it was made of: the same, or one that shares most of its lines.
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

func (m mover) pair(made, gone Op) { m.sources[made.ID], m.taken[gone.ID] = gone, true }

func (m mover) free(gone Ops) Ops {
	return slices.DeleteFunc(gone, func(op Op) bool { return m.taken[op.ID] })
}

// pairAlike gives a new file that has no source yet the likeliest of some.
func (m mover) pairAlike(ctx context.Context, made Op, gone Ops) error {
	if _, has := m.sources[made.ID]; has || len(gone) == 0 {
		return nil
	}
	now, err := m.Content(ctx, made.New)
	if err != nil {
		return err
	}
	lines := map[string]bool{}
	for line := range strings.Lines(string(now)) {
		lines[line] = true
	}
	best, most := -1, 0.5
	for i, op := range gone[:min(len(gone), maxMoveTrials)] {
		old, err := m.Content(ctx, op.Old)
		if err != nil {
			return err
		}
		if share := float64(bytesAmong(lines, string(old))) / float64(max(len(old), len(now), 1)); share > most {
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

func bytesAmong(lines map[string]bool, content string) (shared int) {
	for line := range strings.Lines(content) {
		if lines[line] {
			shared += len(line)
		}
	}
	return shared
}
