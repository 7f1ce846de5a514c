package sandbox

import (
	"context"
	"fmt"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/policy"
)

// OpenOn is Open with a staged change applied, unless on is empty. What the session stages then holds that change too.
// The change is first merged with what the user has done to its files since.
func (s *Sandbox) OpenOn(ctx context.Context, scope *policy.Scope, dir, on string) (*Session, error) {
	return s.openOn(ctx, scope, Opening{Dir: dir}, on)
}

func (s *Sandbox) openOn(ctx context.Context, scope *policy.Scope, o Opening, on string) (*Session, error) {
	if on == "" {
		return s.OpenAs(ctx, scope, o)
	}
	sel, err := s.changes.Find(ctx, scope, on)
	if err != nil {
		return nil, fmt.Errorf("on: %w", err)
	}
	current, warnings, err := s.changes.Current(ctx, scope, sel.Change)
	if err != nil {
		return nil, fmt.Errorf("on: %w", err)
	}
	session, err := s.openWith(ctx, scope, o, current)
	if err == nil {
		session.warnings = warnings
	}
	return session, err
}

// OpenWith is OpenOn with no merge, for work that remembers the change as it is. That may be nil.
func (s *Sandbox) OpenWith(ctx context.Context, scope *policy.Scope, dir string, on *change.Change) (*Session, error) {
	if on == nil {
		return s.Open(ctx, scope, dir)
	}
	return s.openWith(ctx, scope, Opening{Dir: dir}, on)
}

func (s *Sandbox) openWith(ctx context.Context, scope *policy.Scope, o Opening, on *change.Change) (*Session, error) {
	if err := on.Ops.Permitted(scope); err != nil {
		return nil, fmt.Errorf("on: %w", err)
	}
	session, err := s.OpenAs(ctx, scope, o)
	if err != nil {
		return nil, err
	}
	session.on, session.base, session.kept = on, on.Ops, on.Ops.Paths()
	if err := session.Apply(ctx, on.Ops); err != nil {
		session.End()
		return nil, err
	}
	return session, nil
}

// Apply makes the container's view what the tree would be once ops are committed.
func (s *Session) Apply(ctx context.Context, ops change.Ops) error {
	s.Distrust(ops.Files().Paths())
	return s.renewing.do(ctx, func(ctx context.Context, c executor.Container) error { return s.sandbox.changes.Replay(ctx, ops, c) })
}

// Warnings says what the caller should know of the container, and of the change that it is on.
func (s *Session) Warnings() []string {
	return slices.Concat(s.warnings, s.Unmatched(), s.Info().Warnings)
}

// Adds reports whether a change, which may be nil, differs from the one that the session was opened on.
func (s *Session) Adds(c *change.Change) bool {
	if c == nil {
		return len(s.base) > 0
	}
	return c.Ops.Digest() != s.base.Digest()
}

// allowed lets the base change through Only, having first put back what commands did to it where Only forbids.
func (s *Session) allowed(ctx context.Context) func(path string) bool {
	if s.Only == nil {
		return nil
	}
	fixed := slices.DeleteFunc(slices.Clone(s.base), func(op change.Op) bool { return s.Only(op.Abs()) })
	if len(fixed) > 0 && s.Apply(ctx, fixed) != nil { // the container was stopped, so they are left out, and reported
		return s.Only
	}
	passed := map[string]bool{}
	for _, path := range fixed.Paths() {
		passed[path] = true
	}
	return func(path string) bool { return passed[path] || s.Only(path) }
}
