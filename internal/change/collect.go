package change

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"understudy/internal/state"
)

// blobGrace spares content that is saved, and whose ops are yet to be.
const blobGrace = time.Hour

// Collect deletes old commits and patches, the old changes whose work is also elsewhere, those that
// the user has set to expire, and the content that nothing needs. It fails with state.ErrHeld beside any commit.
func (s *Store) Collect(ctx context.Context, before state.Cutoff) error {
	unlock, err := s.claim(ctx, state.Claim{For: "the tidying of the state"}, 0)
	if err != nil {
		return err
	}
	defer unlock()
	defer s.makeRoom().free(ctx)
	spent, err := s.spentChanges(ctx, before.Work)
	if err != nil {
		return err
	}
	err = s.db.Write(ctx, func(tx *sql.Tx) error {
		for _, c := range spent {
			if err := unstage(ctx, tx, c, c.Ops); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner IN (SELECT id FROM changes WHERE created_at <= ?1
				UNION ALL SELECT id || ?3 FROM changes WHERE created_at <= ?1
				UNION ALL SELECT id FROM commits WHERE phase = 'done' AND committed_at < ?2);
			DELETE FROM commits WHERE phase = 'done' AND committed_at < ?2;
			DELETE FROM changes WHERE created_at <= ?1;
			DELETE FROM homes WHERE owner NOT IN (SELECT id FROM changes UNION ALL SELECT id FROM commits)`,
			s.expiredUpTo(), before.Commits.UnixMilli(), appliedSuffix)
		return err
	})
	grace := blobGrace
	if s.ttl > 0 {
		grace = min(grace, s.ttl)
	}
	return errors.Join(err, s.db.CollectBlobs(ctx, time.Now().Add(-grace)), s.db.RemoveOlder("patches", before.Work, nil))
}

// expiredUpTo returns the time, in Unix milliseconds, of the newest change that can have expired.
func (s *Store) expiredUpTo() int64 {
	if s.ttl == 0 {
		return -1
	}
	return time.Now().Add(-s.ttl).UnixMilli()
}

// spentChanges returns those from before a time that are already in the project, or that a later one holds whole.
func (s *Store) spentChanges(ctx context.Context, before time.Time) (spent []*Change, err error) {
	old, err := s.changeRows(ctx, `created_at < ?2`, before.UnixMilli())
	if err != nil {
		return nil, err
	}
	for _, row := range old {
		if row.Ops, err = s.readOps(ctx, row.ID); err != nil {
			return nil, err
		}
		held, err := s.isHeldByALaterOne(ctx, row.Change)
		if err != nil {
			return nil, err
		}
		if held || row.Ops.areInTheProject() {
			spent = append(spent, row.Change)
		}
	}
	return spent, nil
}

func (s *Store) isHeldByALaterOne(ctx context.Context, c *Change) (held bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM changes later WHERE rowid > (SELECT rowid FROM changes WHERE id = ?1) AND NOT EXISTS (
		SELECT root, path, new_type, new_digest, new_mode & 64 FROM ops WHERE owner = ?1 EXCEPT
		SELECT root, path, new_type, new_digest, new_mode & 64 FROM ops WHERE owner = later.id))`, c.ID).Scan(&held)
	return held, err
}

// areInTheProject is false where the project cannot be read, or is not where it was.
func (ops Ops) areInTheProject() bool {
	missing, err := ops.NotInTheProject()
	return err == nil && len(missing) == 0
}

// NotInTheProject returns the ops whose paths are not as they would leave them.
func (ops Ops) NotInTheProject() (missing Ops, err error) {
	t := newTree()
	defer t.close()
	for _, op := range ops {
		now, err := t.state(op.Root, op.Path)
		if err != nil {
			return nil, err
		}
		if !now.Same(op.New) {
			missing = append(missing, op)
		}
	}
	return missing, nil
}
