package sandbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/policy"
)

// OpenLasting is OpenOn for a container that lasts. The session's Exec may overlap any call, and its Stage ends nothing.
func (s *Sandbox) OpenLasting(ctx context.Context, scope *policy.Scope, o Opening, on string) (*Session, executor.Lasting, error) {
	series := &change.Series{Began: time.Now()}
	o.lasting = true
	session, err := s.openOn(ctx, scope, o, on)
	if err != nil {
		return nil, nil, err
	}
	container := session.renewing.Container // no secret can end it
	session.Container, session.series = container, series
	return session, container.(executor.Lasting), nil
}

// Kept returns the paths that are staged even if git ignores them.
func (s *Session) Kept() []string { return slices.Clone(s.kept) }

// OnID returns the id of the change that the session is on, or "".
func (s *Session) OnID() string { return cmp.Or(s.on, &change.Change{}).ID }
