package change

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"understudy/internal/text"
)

// The phases of a commit. A crash before it is applied is rolled back, and one after is rolled forward.
const (
	phasePreparing = "preparing" // only spare names are written, so any other file is the user's
	phaseApplying  = "applying"
	phaseApplied   = "applied"
	phaseDone      = "done"
)

func (s *Store) mend(ctx context.Context, c *Commit) error {
	steps, err := s.readOps(ctx, c.ID)
	if err != nil {
		return err
	}
	t := newTree()
	defer t.close()
	w := s.newSwap(t, c.ID, steps)
	if w.folders, err = s.readFolders(ctx, c.ID); err != nil {
		return err
	}
	if c.phase == phaseApplied {
		return s.finish(ctx, c, w)
	}
	if err := s.rollBack(ctx, c, w); err != nil {
		return err
	}
	slog.Warn("an interrupted commit or undo was rolled back, and can be made again", "path", c.Path, "summary", c.Summary, "tree", w.asLeft())
	return nil
}

// apply carries out a plan as the commit c, all or nothing. alsoRecord runs in
// the transaction that makes the commit count. The caller holds the lock.
func (s *Store) apply(ctx context.Context, t *tree, c *Commit, p *plan, alsoRecord func(*sql.Tx) error) error {
	w := s.newSwap(t, c.ID, p.steps)
	if err := w.findFolders(); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	disown, err := s.db.Own(ctx, c.ID, "a commit", s.patience) // its lock is on paths, and the project may be renamed
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	defer disown()
	c.phase = phasePreparing
	err = s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO commits (id, committed_at, summary, path, files, folders, phase, undoes, is_undo, undone_by)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '')`,
			c.ID, c.CommittedAt, c.Summary, c.Path, c.Files, joinList(c.folders), c.phase, c.Undoes, c.isUndo)
		if err != nil {
			return err
		}
		return errors.Join(insertOps(ctx, tx, c.ID, p.steps), insertFolders(ctx, tx, c.ID, w.folders))
	})
	if err != nil {
		return fmt.Errorf("nothing was written: record the commit: %w", err)
	}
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
		return fmt.Errorf("the commit failed, and the tree is %s: %w", w.asLeft(), err)
	}
	if s.afterStep != nil {
		_ = s.afterStep()
	}
	if err := s.finish(ctx, c, w); err != nil {
		slog.Warn("a commit's spare files are not yet removed", "commit", c.ID, "cause", err)
	}
	return nil
}

// asLeft says how a rollback has left the tree.
func (w *swap) asLeft() string {
	if lost := w.lostFolders(); len(lost) > 0 {
		return fmt.Sprintf("as it was but for %s, which left the project meanwhile; if that was moved, it may hold part of the commit, and .understudy-* files with the rest",
			text.Some(lost, namedPaths))
	}
	return "as it was"
}

func (s *Store) finish(ctx context.Context, c *Commit, w *swap) error {
	if err := w.inFolders(func() error { return w.tidy(oldSuffix) }); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE commits SET phase = ?2 WHERE id = ?1; DELETE FROM work_folders WHERE owner = ?1`, c.ID, phaseDone)
		return err
	})
}

func (s *Store) enter(ctx context.Context, c *Commit, phase string) error {
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		c.phase = phase
		_, err := tx.ExecContext(ctx, `UPDATE commits SET phase = ? WHERE id = ?`, phase, c.ID)
		return err
	})
}

func (s *Store) rollBack(ctx context.Context, c *Commit, w *swap) error {
	err := w.inFolders(func() error {
		if c.phase != phasePreparing {
			if err := s.putBack(ctx, c, w); err != nil {
				return err
			}
		}
		return w.tidy(newSuffix, oldSuffix)
	})
	if err != nil || s.db.IsGone() { // with the commit's record
		return err
	}
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM ops WHERE owner = ?1; DELETE FROM commits WHERE id = ?1`, c.ID)
		return err
	})
}

// putBack fails if a folder moves meanwhile, so that no old entry is tidied away for having been out of sight.
func (s *Store) putBack(ctx context.Context, c *Commit, w *swap) error {
	displaced, err := w.back()
	switch {
	case err != nil:
		return err
	case w.followFolders():
		return errFolderMoved
	case len(displaced) > 0:
		return s.offerBack(ctx, c, displaced)
	}
	return nil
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
