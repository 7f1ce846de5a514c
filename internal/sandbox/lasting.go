package sandbox

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/executor/backends"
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
	series.List(session.Scope)
	container := session.renewing.Container // no secret can end it
	session.Container, session.series = container, series
	return session, container.(executor.Lasting), nil
}

// Ledger is what it takes, besides the container's remains, to stage a lasting session's work in another process.
type Ledger struct {
	Dir             string
	Roots           []string
	Kept, KeepGlobs []string
	On              *change.Change
	Series          *change.Series
	RescueIn        string
}

// Ledger returns that, as it is now.
func (s *Session) Ledger() Ledger {
	return Ledger{s.Dir, s.Scope.Tops(), s.kept, s.keepGlobs, s.on, s.series, s.RescueIn}
}

// StageRemains stages what a lasting container has left. The change is nil if that is nothing.
// It fails with fs.ErrNotExist only if there are no such remains.
func (s *Sandbox) StageRemains(ctx context.Context, name string, l Ledger, origin change.Origin) (*change.Change, error) {
	cfg := s.Config().For(l.Dir)
	scope := cfg.Scope(policy.Client(l.Roots...))
	remains, err := backends.OpenRemains(name, scope)
	if err != nil {
		return nil, err
	}
	opts := executor.DiffOptions{Keep: l.Kept, Roots: l.Roots, RescueIn: l.RescueIn, MaxFileBytes: int64(cfg.Limits.MaxReadBytes), MaxTotalBytes: roomFor(cfg, l.On)}
	if len(l.KeepGlobs) > 0 {
		opts.Keep = append(opts.Keep, slices.DeleteFunc(remains.Written(), func(path string) bool { return !l.keeps(path) })...)
	}
	origin.On, origin.Series = l.On, l.Series
	staged, _, err := s.changes.Stage(ctx, scope, remains, opts, origin)
	if err != nil {
		return nil, errors.New(err.Error())
	}
	return staged, remains.Drop()
}

func (l Ledger) keeps(path string) bool {
	below, err := filepath.Rel(l.Dir, path)
	below = filepath.ToSlash(below)
	return err == nil && !strings.Contains("/"+below, "/node_modules/") && slices.ContainsFunc(l.KeepGlobs, func(glob string) bool {
		return doublestar.MatchUnvalidated(withAllBelow(l.Dir, glob), below)
	})
}
