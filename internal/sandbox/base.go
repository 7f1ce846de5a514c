package sandbox

import (
	"context"
	"fmt"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/text"
	"understudy/policy"
)

// OpenOn is Open with a staged change applied, unless on is empty. What the session stages then holds that change too.
func (s *Sandbox) OpenOn(ctx context.Context, scope *policy.Scope, dir, on string) (*Session, error) {
	if on == "" {
		return s.Open(ctx, scope, dir)
	}
	sel, err := s.changes.Find(ctx, scope, on)
	if err == nil {
		err = sel.Ops.Permitted(scope)
	}
	if err != nil {
		return nil, fmt.Errorf("on: %w", err)
	}
	session, err := s.Open(ctx, scope, dir)
	if err != nil {
		return nil, err
	}
	session.on, session.base, session.kept = sel.Change, sel.Ops, sel.Ops.Paths()
	drifted, err := sel.Ops.Drifted()
	if err == nil {
		err = session.Apply(ctx, sel.Ops)
	}
	if err != nil {
		session.End()
		return nil, err
	}
	if len(drifted) > 0 {
		session.warnings = []string{fmt.Sprintf("%s of change %s, such as %s, changed on the host since it was staged", text.Count(len(drifted), "file"), sel.ID, drifted[0])}
	}
	return session, nil
}

// Apply makes the container's view what the tree would be once ops are committed.
func (s *Session) Apply(ctx context.Context, ops change.Ops) error {
	s.Distrust(ops.Files().Paths())
	return s.renewing.do(ctx, func(ctx context.Context, c executor.Container) error { return s.sandbox.changes.Replay(ctx, ops, c) })
}

// Warnings says what the caller should know of the container, and of the change that it is on.
func (s *Session) Warnings() []string { return slices.Concat(s.warnings, s.Info().Warnings) }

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
