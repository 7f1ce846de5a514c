package change

import (
	"context"
	"maps"
	"slices"

	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Preview is what a commit would do to the project as it is now.
type Preview struct {
	Change *Change
	Files  Ops // Old is the project's present version
	Size
	Overwrites []string // the paths whose later edits would be lost
	Standing
	Rechecks bool // the checks would run again first

	// Writes identifies all of that, for CommitRequest.Approved.
	Writes string
}

var (
	errNotAsSeen     = fault.Stale.Errorf("nothing was done: the change is no longer as it was shown")
	errNotAsApproved = fault.Stale.Errorf("nothing was written: its files have changed since the person was asked; commit again to ask anew")
	errNoLongerPass  = fault.Stale.Errorf("nothing was written: its check had passed when it was shown, and that no longer holds")
)

// IsAsSeen fails with fault.Stale unless the ops are those of an Identity. The empty one fits any.
func (ops Ops) IsAsSeen(identity string) error {
	if identity != "" && identity != ops.Identity() {
		return errNotAsSeen
	}
	return nil
}

// Preview refuses as Commit does, but runs no check and writes nothing.
func (s *Store) Preview(ctx context.Context, scope *policy.Scope, req CommitRequest) (*Preview, error) {
	l, err := s.prepare(ctx, scope, req)
	if err != nil {
		return nil, err
	}
	t := newTree()
	defer t.close()
	planned, err := s.plan(ctx, t, l.marked, req.Force, l.onConflict())
	if err != nil {
		return nil, err
	}
	p := &Preview{Change: l.source.Change, Files: planned.steps.Files(), Writes: planned.steps.Identity()}
	p.Overwrites = slices.Sorted(maps.Keys(planned.drifted))
	if req.reworks() {
		p.Standing = l.standing(scope)
		p.Rechecks = p.Verdict != nil && !p.Verdict.OK
	} else {
		p.Standing = NewReferee(scope).Standing(l.source)
	}
	marked := l.draft.Ops.ByPath()
	for i, op := range p.Files {
		stat, err := s.Stat(ctx, op)
		if err != nil {
			return nil, err
		}
		p.Add(stat.Size)
		p.Files[i].Protected = marked[op.Abs()].Protected
	}
	return p, nil
}

// Try runs the change's checks on what a commit would write, and returns their verdicts. It keeps none, and writes nothing.
func (s *Store) Try(ctx context.Context, scope *policy.Scope, req CommitRequest) ([]Verdict, error) {
	req.AllowFailed, req.AllowProtected = true, true
	l, err := s.prepare(ctx, scope, req)
	if err == nil && !req.Merge {
		err = s.refuseDrift(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	return req.Check(ctx, l.draft)
}
