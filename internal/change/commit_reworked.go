package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"understudy/internal/sys/fault"
	"understudy/policy"
)

// commitReworked holds no lock while the checks run, and starts again if the project or the change is then no longer the same.
func (s *Store) commitReworked(ctx context.Context, scope *policy.Scope, req CommitRequest) (*Committed, error) {
	defer s.spareContent()()
	for try := 1; ; try++ {
		l, err := s.prepare(ctx, scope, req)
		if err != nil {
			return nil, err
		}
		req.ID = l.source.SelectedID()
		if !req.Merge && !req.Force { // before the wait for a check
			if err := s.refuseDrift(ctx, l); err != nil {
				return nil, err
			}
		}
		if verdict := l.standing(scope).Verdict; len(l.draft.Ops) > 0 && verdict != nil && !verdict.OK {
			if err := l.draft.recheck(ctx, req.Check); err != nil {
				return nil, fmt.Errorf("nothing was written: %w", err)
			}
		}
		result, err := s.landIfSame(ctx, scope, req, l)
		hasMoved := errors.Is(err, errMoved) || req.Merge && errors.Is(err, fault.Conflict)
		if !hasMoved || try == maxTries {
			return result, err
		}
	}
}

var errMoved = fault.Conflict.Errorf("nothing was written: the project kept changing while the check ran; commit again once you have saved your files")

func (s *Store) landIfSame(ctx context.Context, scope *policy.Scope, req CommitRequest, l *landing) (*Committed, error) {
	unlock, err := s.lock(ctx, scope, "a commit")
	if err != nil {
		return nil, err
	}
	defer unlock()
	now, err := s.Find(ctx, scope, req.ID)
	if err != nil {
		return nil, err
	}
	standing := l.standing(scope)
	isStale := standing.Verdict != nil && standing.Verdict.Stale && !standing.Verdict.Failed() && len(l.draft.Ops) > 0
	isForcedOver := req.Force && l.draft.Ops.Behind() != "" // no check can see the project as it is
	if isStale && !req.AllowFailed && !isForcedOver || !now.Ops.areThoseOf(l.source.Change) {
		return nil, errMoved
	}
	result, err := s.land(ctx, req, l, standing)
	if err == nil && result.Files > 0 {
		result.Verdicts = standing.Verdicts
	}
	return result, err
}

func (ops Ops) areThoseOf(c *Change) bool {
	return slices.EqualFunc(ops, c.Ops, func(a, b Op) bool { return a.Entry == b.Entry })
}

func (s *Store) refuseDrift(ctx context.Context, l *landing) error {
	t := newTree()
	defer t.close()
	_, err := s.plan(ctx, t, l.marked, false, l.onConflict())
	return err
}
