package change

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
)

// The phases of a commit. A crash before it is applied is rolled back, and one after is rolled forward.
const (
	phasePreparing = "preparing" // only spare names are written, so any other file is the user's
	phaseApplying  = "applying"
	phaseApplied   = "applied"
	phaseDone      = "done"
)

// lock excludes every other commit, undo and discard, and mends what a crash left.
func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = s.db.Lock(ctx, "commit"); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	interrupted, err := s.commitRows(ctx, `phase <> 'done'`)
	if err != nil {
		unlock()
		return nil, err
	}
	for _, c := range interrupted {
		// One project that is out of reach must not block the others.
		if err := s.mend(ctx, c); err != nil {
			slog.Warn("an interrupted commit is not yet cleaned up", "commit", c.ID, "path", c.Path, "cause", err)
		}
	}
	return unlock, nil
}

// Recover finishes or rolls back any commit whose process died.
func (s *Store) Recover(ctx context.Context) error {
	if interrupted, err := s.commitRows(ctx, `phase <> 'done'`); len(interrupted) == 0 {
		return err
	}
	unlock, err := s.lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}

func (s *Store) mend(ctx context.Context, c *Commit) error {
	steps, err := s.readOps(ctx, c.ID)
	if err != nil {
		return err
	}
	t := newTree()
	defer t.close()
	w := s.newSwap(t, c.ID, steps)
	if c.phase == phaseApplied {
		return s.finish(ctx, c, w)
	}
	if err := s.rollBack(ctx, c, w); err != nil {
		return err
	}
	slog.Warn("an interrupted commit or undo was rolled back, and can be made again", "path", c.Path, "summary", c.Summary)
	return nil
}

// apply carries out a plan as the commit c, all or nothing. alsoRecord runs in
// the transaction that makes the commit count. The caller holds the lock.
func (s *Store) apply(ctx context.Context, t *tree, c *Commit, p *plan, alsoRecord func(*sql.Tx) error) error {
	c.phase = phasePreparing
	err := s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO commits (id, committed_at, summary, path, files, folders, phase, undoes, is_undo, undone_by)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '')`,
			c.ID, c.CommittedAt, c.Summary, c.Path, c.Files, joinList(c.folders), c.phase, c.Undoes, c.isUndo)
		if err != nil {
			return err
		}
		return insertOps(ctx, tx, c.ID, p.steps)
	})
	if err != nil {
		return fmt.Errorf("nothing was written: record the commit: %w", err)
	}
	w := s.newSwap(t, c.ID, p.steps)
	if err = w.prepare(ctx); err == nil {
		err = s.enter(ctx, c, phaseApplying)
	}
	if err == nil {
		err = w.forward(p.seen)
	}
	if err == nil {
		err = s.db.Write(ctx, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE commits SET phase = ? WHERE id = ?`, phaseApplied, c.ID)
			return errors.Join(err, alsoRecord(tx))
		})
	}
	if err != nil {
		if backErr := s.rollBack(ctx, c, w); backErr != nil {
			return fmt.Errorf("the commit failed (%w) and so did its rollback (%w); mend the cause, and the next understudy command completes the rollback", err, backErr)
		}
		return fmt.Errorf("the commit failed, and the tree is as it was: %w", err)
	}
	if s.afterStep != nil {
		_ = s.afterStep()
	}
	if err := s.finish(ctx, c, w); err != nil {
		slog.Warn("a commit's spare files are not yet removed", "commit", c.ID, "cause", err)
	}
	return nil
}

func (s *Store) finish(ctx context.Context, c *Commit, w *swap) error {
	if err := errors.Join(w.tidy(oldSuffix), w.sync()); err != nil {
		return err
	}
	return s.enter(ctx, c, phaseDone)
}

func (s *Store) enter(ctx context.Context, c *Commit, phase string) error {
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		c.phase = phase
		_, err := tx.ExecContext(ctx, `UPDATE commits SET phase = ? WHERE id = ?`, phase, c.ID)
		return err
	})
}

func (s *Store) rollBack(ctx context.Context, c *Commit, w *swap) error {
	if c.phase != phasePreparing {
		displaced, err := w.back()
		if err == nil && len(displaced) > 0 {
			err = s.offerBack(ctx, c, displaced)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(w.tidy(newSuffix, oldSuffix), w.sync()); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner = ?1; DELETE FROM commits WHERE id = ?1`, c.ID)
		return err
	})
}

// offerBack stages the old entries that a rollback left out, since an edit had taken their place.
func (s *Store) offerBack(ctx context.Context, c *Commit, displaced Ops) error {
	staged := Origin{Source: "recovery", Summary: "as it was before: " + c.Summary}.change(displaced.inverse())
	err := s.record(ctx, staged)
	if err == nil {
		slog.Warn("files that were edited after a commit had replaced them are kept; a staged change holds what they were before", "path", displaced.Path(), "change", staged.ID)
	}
	return err
}
