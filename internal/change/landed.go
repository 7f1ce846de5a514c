package change

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/change/diff"
	"understudy/internal/state"
)

// A change may share edits with others: with those that it was made on, and with its picks and rebases.
// Once those have landed they are the user's to alter or take back, so a merge counts only the rest as the change's.

// appliedSuffix follows a change's id as the owner of the ops that its container started with.
const appliedSuffix = "/applied"

// stillApplied returns those of base that ops build on. One that ops lack counts only if the run took it back.
func (ops Ops) stillApplied(base Ops) (applied Ops) {
	t, own := newTree(), ops.ByPath()
	defer t.close()
	for _, op := range base {
		found, isOwn := own[op.Abs()]
		if !isOwn {
			var err error
			if found.Old, err = t.state(op.Root, op.Path); err != nil {
				continue
			}
		}
		if found.Old.Same(op.Old) && op.Conflict == "" {
			applied = append(applied, Op{Entry: op.Entry})
		}
	}
	return applied
}

// portion is some or all of a change, on its way into a merge.
type portion struct {
	*Change
	ops Ops
}

func allOf(c *Change) portion { return portion{c, c.Ops} }

// landedEdit is one path of a commit, or of a portion that is merged already.
type landedEdit struct {
	Op
	by string // the id of the commit, without its prefix, or of the change
}

// landedEdits are by path, and oldest first.
type landedEdits map[string][]landedEdit

func (all landedEdits) add(by string, ops Ops) {
	for _, op := range ops {
		all[op.Abs()] = append(all[op.Abs()], landedEdit{op, by})
	}
}

// ownOps returns a portion's ops without the edits that have landed, by commits since it was staged or among others.
// It adds the portion's edits to others, unless that is nil, and returns the ops that it altered as they were.
func (s *Store) ownOps(ctx context.Context, p portion, others landedEdits) (own Ops, altered map[string]Op, err error) {
	if p.ID == "" {
		return p.ops, nil, nil
	}
	landed, commitErr := s.committedSince(ctx, p.Change)
	applied, appliedErr := s.appliedUnder(ctx, p)
	if err := errors.Join(commitErr, appliedErr); err != nil {
		return nil, nil, err
	}
	for _, op := range applied {
		landed[op.Abs()] = append(landed[op.Abs()], others[op.Abs()]...)
	}
	if others != nil {
		others.add("", applied)
		others.add(p.ID, p.ops)
	}
	if len(landed) == 0 {
		return p.ops, nil, nil
	}
	f := &forwarder{Store: s, ctx: ctx, change: p.Change, applied: applied.ByPath(), blobs: s.db.NewBlobWriter(ctx)}
	return f.pastAll(p.ops.Over(applied.unmade()), landed)
}

// unmade returns ops that leave the same paths as they were.
func (ops Ops) unmade() Ops {
	ops = slices.Clone(ops)
	for i, op := range ops {
		ops[i].New = op.Old
	}
	return ops
}

// appliedUnder returns what the container started with, at the paths that the portion has all of.
func (s *Store) appliedUnder(ctx context.Context, p portion) (Ops, error) {
	applied, err := s.readOps(ctx, p.ID+appliedSuffix)
	if len(applied) == 0 || p.ops.areThoseOf(p.Change) {
		return applied, err
	}
	taken, all := p.ops.ByPath(), p.Ops.ByPath()
	return slices.DeleteFunc(applied, func(op Op) bool {
		part, isTaken := taken[op.Abs()]
		return !isTaken || !part.New.Same(all[op.Abs()].New)
	}), err
}

// committedSince returns the edits of the commits that are newer than a change and still stand.
func (s *Store) committedSince(ctx context.Context, c *Change) (landedEdits, error) {
	ids, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (id string, err error) {
		err = rows.Scan(&id)
		return id, err
	}, `SELECT id FROM commits WHERE committed_at >= ? AND undone_by = '' AND NOT is_undo AND phase IN ('applied', 'done') ORDER BY rowid`, c.CreatedAt.UnixMilli())
	if err != nil {
		return nil, err
	}
	edits := landedEdits{}
	for _, id := range ids {
		ops, err := s.readOps(ctx, id)
		if err != nil {
			return nil, err
		}
		edits.add(strings.TrimPrefix(id, CommitPrefix), ops)
	}
	return edits, nil
}

// forwarder moves the bases of one change's ops.
type forwarder struct {
	*Store
	ctx     context.Context
	change  *Change
	applied map[string]Op
	blobs   *state.BlobWriter
}

func (f *forwarder) pastAll(ops Ops, landed landedEdits) (own Ops, altered map[string]Op, err error) {
	altered = map[string]Op{}
	for _, was := range ops {
		op := was
		for _, edit := range landed[op.Abs()] {
			if op.Old, err = f.past(op, edit); err != nil {
				return nil, nil, err
			}
		}
		if !op.Old.Same(was.Old) {
			altered[op.Abs()] = was
		}
		if !op.Old.Same(op.New) {
			own = append(own, op)
		}
	}
	return own, altered, nil
}

// past returns an op's base with an edit made to it, if the op has that edit or was made on it.
func (f *forwarder) past(op Op, edit landedEdit) (executor.State, error) {
	holders := []executor.State{op.New}
	start, isOnAnother := f.applied[op.Abs()]
	if isOnAnother {
		holders = append(holders, start.New)
	}
	isMadeOnIt := isOnAnother && slices.Contains(f.change.Bases, edit.by)
	switch {
	case op.Conflict != "":
		return op.Old, nil
	case edit.Old.Same(op.Old) && (isMadeOnIt || slices.ContainsFunc(holders, edit.New.Same)):
		return edit.New, nil
	case !areFiles(op.Old, edit.Old, edit.New):
		return op.Old, nil
	}
	read := func(of executor.State) ([]byte, error) { return f.Content(f.ctx, of) }
	versions, err := readThree(edit.Old, op.Old, edit.New, read)
	if err != nil {
		return op.Old, nil //nolint:nilerr // a commit whose content is lost tells nothing
	}
	hasIt := func(holder executor.State) bool {
		content, err := read(holder)
		return err == nil && holder.Type == executor.File && diff.Holds(content, versions[0], versions[2])
	}
	moved, conflict := diff.Merge(versions[0], versions[1], versions[2])
	if conflict != nil || bytes.Equal(moved, versions[1]) || !isMadeOnIt && !slices.ContainsFunc(holders, hasIt) {
		return op.Old, nil //nolint:nilerr // the edit is not the op's
	}
	op.Old.Size = int64(len(moved))
	op.Old.Digest, err = f.blobs.Save(bytes.NewReader(moved))
	return op.Old, errors.Join(err, f.blobs.Flush())
}
