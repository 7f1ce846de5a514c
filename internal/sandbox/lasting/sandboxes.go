// Package lasting keeps containers open for many commands, and sees that their work is staged however they end.
// "Sandbox" here means such a container. It lives in the process that opened it, which others reach by a socket.
package lasting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/output"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Sandboxes has those of this process, and finds those of others. It is safe for concurrent use.
type Sandboxes struct {
	containers *sandbox.Sandbox
	changes    *change.Store
	outputs    *output.Store
	db         *state.DB

	mu      sync.Mutex
	opening int
	open    map[string]*Box // by name
	closed  []*Box          // the latest, so that their callers can be told what became of them
}

// New does no work.
func New(containers *sandbox.Sandbox, changes *change.Store, outputs *output.Store, db *state.DB) *Sandboxes {
	return &Sandboxes{containers: containers, changes: changes, outputs: outputs, db: db, open: map[string]*Box{}}
}

// Opening describes a sandbox.
type Opening struct {
	Name            string // "": one that cannot be guessed
	Source, Summary string // of its changes
	Dir, On         string
	Keep            []string
	Ports           []Port

	Client string        // who alone may use it through a tool
	Idle   time.Duration // after which it is closed; zero: never

	// These are for an agent.
	Gateway http.Handler
	Env     func(usual []string) []string
	Home    *Home
}

// Open starts a sandbox, which must be closed. It fails with ErrOpen if one has that name.
func (s *Sandboxes) Open(ctx context.Context, scope *policy.Scope, o Opening) (_ *Box, err error) {
	if err := s.reserve(); err != nil {
		return nil, err
	}
	b := &Box{all: s, client: o.Client, idle: o.Idle, home: o.Home, over: make(chan struct{})}
	b.lifetime, b.cancel = context.WithCancel(advice.With(context.Background(), advice.Of(ctx)))
	err = b.start(ctx, scope, o)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.opening--; err != nil {
		return nil, err
	}
	s.open[b.Name] = b
	b.serve()
	return b, nil
}

func (s *Sandboxes) reserve() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if most := s.containers.Config().Limits.MaxSandboxes; len(s.open)+s.opening >= most {
		return fault.OverLimit.Errorf("%d sandboxes are open, which is limits.max_sandboxes; close one first", most)
	}
	s.opening++
	return nil
}

// Of returns an open sandbox of a client's, if that still has its roots.
func (s *Sandboxes) Of(client string, scope *policy.Scope, name string) (*Box, error) {
	s.mu.Lock()
	b, isOpen := s.open[name]
	if i := slices.IndexFunc(s.closed, func(b *Box) bool { return b.Name == name }); !isOpen && i >= 0 {
		b = s.closed[i]
	}
	s.mu.Unlock()
	switch {
	case b == nil || b.client != client:
		return nil, fault.NotFound.Errorf("there is no sandbox %q of this client's", text.Shorten(name, 40)).Then(advice.OpenSandbox)
	case !isOpen:
		return nil, b.closedError()
	}
	for _, root := range b.session.Scope.Tops() {
		if err := scope.CheckAs(root, true); err != nil {
			return nil, fmt.Errorf("the sandbox %s cannot be used now, and is staged once it has been idle: %w", name, err)
		}
	}
	return b, nil
}

// maxRemembered bounds the closed sandboxes that can still say what became of them.
const maxRemembered = 1000

func (s *Sandboxes) forget(b *Box) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, b.Name)
	s.closed = append(s.closed[max(len(s.closed)-maxRemembered+1, 0):], b.epitaph())
}

// CloseAll stages the work of a client's sandboxes as unfinished. For the client "", it closes every one of this process.
func (s *Sandboxes) CloseAll(ctx context.Context, client, why string) error {
	s.mu.Lock()
	var boxes []*Box
	for _, b := range s.open {
		if b.client == cmp.Or(client, b.client) {
			boxes = append(boxes, b)
		}
	}
	s.mu.Unlock()
	failures := make([]error, len(boxes))
	var closing sync.WaitGroup
	for i, b := range boxes {
		closing.Go(func() { _, failures[i] = b.Close(ctx, Closing{Unfinished: why}) })
	}
	closing.Wait()
	return errors.Join(failures...)
}
