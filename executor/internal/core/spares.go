package core

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// spareLife is how long a container waits to be claimed.
const spareLife = 10 * time.Minute

// spares holds containers that were started ahead of need. None has looked up
// anything in a root, so each shows the tree as it is when it is claimed.
type spares struct {
	mu      sync.Mutex
	waiting []*container
	cancel  context.CancelFunc // set while fill is at work
	closed  bool
	failure error
	work    sync.WaitGroup
}

// take returns a container with that layout, or nil.
func (s *spares) take(l layout) *container {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepOnly(l)
	if len(s.waiting) == 0 {
		return nil
	}
	c := s.waiting[0]
	s.waiting = slices.Delete(s.waiting, 0, 1)
	c.expiry.Stop()
	return c
}

func (s *spares) keepOnly(l layout) {
	s.drop(func(c *container) bool { return !c.Alive() || !c.layout.serves(l) })
}

// drop closes some of those that wait. The caller holds the lock.
func (s *spares) drop(unwanted func(*container) bool) {
	s.waiting = slices.DeleteFunc(s.waiting, func(c *container) bool {
		if !unwanted(c) {
			return false
		}
		c.expiry.Stop()
		s.work.Go(func() {
			err := c.Close()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.failure = cmp.Or(s.failure, err)
		})
		return true
	})
}

// fill starts containers in the background until n wait. If one fails to start, the next call meets the cause and reports it.
func (s *spares) fill(n int, start func(context.Context) *container) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.cancel != nil || len(s.waiting) >= n {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.work.Go(func() {
		defer cancel()
		for s.add(start(ctx), n) {
		}
	})
}

// add reports whether another is wanted.
func (s *spares) add(c *container, n int) (more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c != nil {
		s.waiting = append(s.waiting, c)
		c.expiry = time.AfterFunc(spareLife, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.drop(func(other *container) bool { return other == c })
		})
		s.drop(func(*container) bool { return s.closed })
	}
	if more = c != nil && !s.closed && len(s.waiting) < n; !more {
		s.cancel = nil
	}
	return more
}

func (s *spares) close() error {
	s.mu.Lock()
	if s.closed = true; s.cancel != nil {
		s.cancel()
	}
	s.drop(func(*container) bool { return true })
	s.mu.Unlock()
	s.work.Wait()
	return s.failure
}
