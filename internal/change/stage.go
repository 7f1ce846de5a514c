package change

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
	"understudy/policy"
)

// Origin says where a change comes from.
type Origin struct {
	Source     string
	Summary    string
	Unfinished string
	On         *Change // what was applied in the container first, or nil
	Series     *Series // nil unless the container lasts
	Finishes   bool    // the run was to finish On
	// Invites, if set, reports whether the caller asked for that very file to be edited.
	Invites func(path string) bool
	// Read has, by path, the very bytes from which a file was written anew, if those came from an earlier container.
	Read map[string]string
}

func (o Origin) bases() []string {
	switch {
	case o.On == nil:
		return nil
	case o.Finishes:
		return o.On.Bases
	}
	return append(slices.Clip(o.On.Bases), o.On.ID)
}

// Stage stages what a container wrote, and stops one that does not last. The change is nil if there is nothing.
func (s *Store) Stage(ctx context.Context, scope *policy.Scope, from executor.Differ, opts executor.DiffOptions, origin Origin) (*Change, []executor.LeftOut, error) {
	done := s.spareContent()
	blobs := s.db.NewBlobWriter(ctx)
	c, leftOut, err := s.stageDiff(ctx, scope, from, opts, origin, blobs)
	done()
	if err != nil {
		saved := blobs.Abandon()
		room := s.makeRoom()
		room.dropped = saved
		room.free(ctx)
	}
	return c, leftOut, err
}

func (s *Store) stageDiff(ctx context.Context, scope *policy.Scope, from executor.Differ, opts executor.DiffOptions, origin Origin, blobs *state.BlobWriter) (*Change, []executor.LeftOut, error) {
	opts.Save = blobs.Save
	diff, err := from.Changes(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	if len(diff.Entries) == 0 && origin.Series == nil {
		return nil, diff.LeftOut, nil
	}
	ops := make(Ops, len(diff.Entries))
	for i, e := range diff.Entries {
		ops[i].Entry = e
		ops[i].Invited = origin.Invites != nil && origin.Invites(ops[i].Abs())
	}
	var base Ops
	if origin.On != nil {
		base = slices.Clone(origin.On.Ops)
	}
	for _, r := range diff.Renamed {
		scope = scope.Moved(r.From, r.To)
		for i, op := range base {
			base[i].Root = policy.Rebase(op.Root, r.From, r.To)
		}
	}
	if err := blobs.Flush(); err != nil {
		return nil, nil, fmt.Errorf("stage the change: %w", err)
	}
	if ops = ops.inherit(base); ops.firstConflict() != nil {
		if err := s.findBases(ctx, ops, origin.seen(ops, base, diff.Seen), blobs); err != nil {
			return nil, nil, fmt.Errorf("stage the change: %w", err)
		}
	}
	if ops = slices.DeleteFunc(ops, func(op Op) bool { return op.Old.Same(op.New) }); len(ops) == 0 && origin.Series == nil { // only the host has edited
		return nil, diff.LeftOut, nil
	}
	if len(base) > 0 && !origin.Finishes && ops.holdAllOf(base) { // half a file is no less so for what was done beside it
		origin.Unfinished = cmp.Or(origin.Unfinished, origin.On.Unfinished)
	}
	if len(diff.Stranded) > 0 { // the change would take from the project what only that ref has
		origin.Unfinished = cmp.Or(origin.Unfinished, "it left work in git's "+text.Shorten(diff.Stranded[0], 100)+", which no change can hold")
	}
	if diff.Overflows {
		origin.Unfinished = cmp.Or(origin.Unfinished, overflowed)
	}
	c := origin.change(ops)
	c.applied = ops.stillApplied(base)
	if origin.Series != nil {
		if err := s.continued(ctx, c, origin.Series); err != nil || len(c.Ops) == 0 {
			return nil, diff.LeftOut, err
		}
	}
	if err := s.keep(ctx, scope, c); err != nil {
		return nil, diff.LeftOut, err
	}
	if origin.Series != nil {
		origin.Series.IDs = append(origin.Series.IDs, c.ID)
	}
	if origin.On != nil {
		err = s.inheritFailure(ctx, c, origin.On)
	}
	return c, diff.LeftOut, err
}

// inheritFailure keeps a change that failed its check from losing that by a run which edits nothing.
func (s *Store) inheritFailure(ctx context.Context, c, base *Change) error {
	for _, v := range base.checked {
		if !v.Failed() || v.Digest != c.Ops.Digest() {
			continue
		}
		if err := s.Record(ctx, c, v); err != nil {
			return err
		}
	}
	return nil
}

const overflowed = "its files are larger than sandbox.disk, so some are left out"

// Describe rewords a change that stands for several runs. One that lacks files stays unfinished.
func (s *Store) Describe(ctx context.Context, c *Change, summary, unfinished string) error {
	if c.Unfinished == overflowed {
		unfinished = cmp.Or(unfinished, overflowed)
	}
	c.Summary, c.Unfinished = text.Shorten(summary, 200), unfinished
	_, err := s.db.ExecContext(ctx, `UPDATE changes SET summary = ?, unfinished = ? WHERE id = ?`, c.Summary, c.Unfinished, c.ID)
	return err
}

func (s *Store) stage(ctx context.Context, scope *policy.Scope, ops Ops, origin Origin) (*Change, error) {
	c := origin.change(ops)
	if err := s.keep(ctx, scope, c); err != nil {
		return nil, err
	}
	return c, nil
}

func (o Origin) change(ops Ops) *Change {
	return &Change{Ops: ops, Source: o.Source, Summary: text.Shorten(o.Summary, 200), Unfinished: o.Unfinished, Bases: o.bases()}
}

// keep stages a change whose content is stored.
func (s *Store) keep(ctx context.Context, scope *policy.Scope, c *Change) error {
	var listing errgroup.Group
	if roots := c.Ops.roots(); c.listing == "" {
		listing.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			c.listing, err = s.saveListing(ctx, listingOf(scope, roots))
			return err
		})
	}
	if err := errors.Join(s.markProtected(ctx, scope, c.Ops), listing.Wait()); err != nil {
		return err
	}
	return s.record(ctx, c)
}

// record gives a change and its ops their ids, and writes them with its verdicts.
func (s *Store) record(ctx context.Context, c *Change) error {
	c.ID, c.CreatedAt = state.NewID(), time.Now()
	for i := range c.Ops {
		c.Ops[i].ID, c.Ops[i].seq = state.NewID(), i
	}
	err := s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			c.ID, c.CreatedAt.UnixMilli(), c.Source, c.Summary, c.Unfinished, joinList(c.Ops.folders()), joinList(c.Bases), c.listing)
		for _, v := range c.checked {
			err = errors.Join(err, insertVerdict(ctx, tx, c, v))
		}
		if err != nil {
			return err
		}
		return errors.Join(insertOps(ctx, tx, c.ID, c.Ops), insertRows(ctx, tx, c.ID+appliedSuffix, c.applied))
	})
	if err != nil {
		return fmt.Errorf("stage the change: %w", err)
	}
	return nil
}
