package change

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"understudy/internal/state"
	"understudy/policy"
)

// lock excludes every other commit, undo and discard in the scope's roots, and first mends what a crash left there.
func (s *Store) lock(ctx context.Context, scope *policy.Scope, purpose string) (unlock func(), err error) {
	if err := s.follow(ctx, scope); err != nil {
		return nil, err
	}
	return s.claim(ctx, state.Claim{For: purpose, Paths: scope.Tops()}, s.patience)
}

// claim starts again if a commit died while it waited.
func (s *Store) claim(ctx context.Context, claim state.Claim, patience time.Duration) (unlock func(), err error) {
	for tried := map[string]bool{}; ; {
		if unlock, err = s.db.Claim(ctx, claim, patience); err != nil {
			return nil, err
		}
		dead, err := s.unfinishedIn(ctx, claim)
		if dead = slices.DeleteFunc(dead, func(c *Commit) bool { return tried[c.ID] }); len(dead) == 0 && err == nil {
			return unlock, nil
		}
		unlock() // mending may take more than this claim covers
		if err = errors.Join(err, s.mendAll(ctx, dead, patience)); err != nil {
			return nil, err
		}
		for _, c := range dead {
			tried[c.ID] = true
		}
	}
}

func (s *Store) unfinishedIn(ctx context.Context, claim state.Claim) ([]*Commit, error) {
	all, err := s.commitRows(ctx, `phase <> 'done'`)
	return slices.DeleteFunc(all, func(c *Commit) bool { return !claim.Overlaps(c.folders) }), err
}

// Recover finishes or rolls back each commit whose process died. It waits for none that is under way.
func (s *Store) Recover(ctx context.Context) error {
	unfinished, err := s.unfinishedIn(ctx, state.Claim{})
	for _, c := range unfinished {
		if err := s.mendOne(ctx, c, 0); err != nil && !errors.Is(err, state.ErrHeld) {
			warnUnmended(c, err)
		}
	}
	return err
}

// Settle returns once no commit is half done in what a container of the scope shows.
func (s *Store) Settle(ctx context.Context, scope *policy.Scope) error {
	if unfinished, err := s.unfinishedIn(ctx, state.Claim{}); len(unfinished) == 0 {
		return err
	}
	if err := s.follow(ctx, scope); err != nil {
		return err
	}
	unfinished, err := s.unfinishedIn(ctx, state.Claim{Paths: scope.Shown()})
	return errors.Join(err, s.mendAll(ctx, unfinished, s.patience))
}

func (s *Store) mendAll(ctx context.Context, unfinished []*Commit, patience time.Duration) error {
	for _, c := range unfinished {
		if err := s.mendOne(ctx, c, patience); err != nil {
			return err
		}
	}
	return nil
}

// mendOne fails only if it cannot have the commit's folders to itself. Once it has, the commit is over or its process is dead.
func (s *Store) mendOne(ctx context.Context, c *Commit, patience time.Duration) error {
	const purpose = "the mending of a commit"
	unlock, err := s.db.Claim(ctx, state.Claim{For: purpose, Paths: c.folders}, patience)
	if err != nil {
		return err
	}
	defer unlock()
	disown, err := s.db.Own(ctx, c.ID, purpose, patience)
	if err != nil {
		return err
	}
	defer disown()
	ctx = context.WithoutCancel(ctx)
	defer s.makeRoom().free(ctx)
	still, err := s.commitRows(ctx, `phase <> 'done' AND id = ?`, c.ID)
	if len(still) == 0 {
		return err
	}
	if err := s.mend(ctx, still[0]); err != nil { // a folder that is out of reach must not block the rest
		warnUnmended(c, err)
	}
	return nil
}

func warnUnmended(c *Commit, cause error) {
	slog.Warn("an interrupted commit is not yet cleaned up", "commit", c.ID, "path", c.Path, "cause", cause)
}
