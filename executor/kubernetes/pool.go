//go:build kubernetes

package kubernetes

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"understudy/internal/sys/fault"
)

// How long a pod waits to be taken: where some are to be kept warm, and elsewhere.
const (
	warmLife  = 10 * time.Minute
	strayLife = 15 * time.Second
)

// pool starts the pods. Whichever is ready first goes to whoever has waited longest, so that none idles in the room that a call needs.
type pool struct {
	*cluster
	size int // how many of a shape are kept warm

	mu     sync.Mutex
	queues map[string]*queue // by the shape's key
}

type queue struct {
	ready    []*pod
	starting int
	waiters  []chan started
	hasFit   bool // such a pod has run
}

type started struct {
	pod *pod
	err error
}

// take returns a pod that has run nothing, with that image if there is one.
func (pl *pool) take(ctx context.Context, s shape, imageID string) (*pod, error) {
	waiter := pl.join(s, imageID)
	select {
	case got := <-waiter:
		return got.pod, got.err
	case <-ctx.Done():
	}
	pl.mu.Lock()
	defer pl.mu.Unlock()
	q := pl.queue(s)
	q.waiters = slices.DeleteFunc(q.waiters, func(other chan started) bool { return other == waiter })
	if len(waiter) > 0 {
		pl.offer(q, (<-waiter).pod)
	}
	return nil, ctx.Err()
}

func (pl *pool) queue(s shape) *queue {
	key := s.key()
	if pl.queues[key] == nil {
		pl.queues[key] = &queue{}
	}
	return pl.queues[key]
}

func (pl *pool) join(s shape, imageID string) chan started {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	q, waiter := pl.queue(s), make(chan started, 1)
	pl.drop(func(p *pod) bool { return !p.isAlive() })
	if len(q.ready) > 0 {
		i := max(0, slices.IndexFunc(q.ready, func(p *pod) bool { return p.image.ID == imageID }))
		q.ready[i].expiry.Stop()
		waiter <- started{pod: q.ready[i]}
		q.ready = slices.Delete(q.ready, i, i+1)
	} else {
		pl.drop(func(*pod) bool { return true }) // those of other shapes may be in its way
		q.waiters = append(q.waiters, waiter)
	}
	for ; q.starting+len(q.ready) < len(q.waiters)+pl.size; q.starting++ {
		pl.beside(func() { pl.supply(s) })
	}
	return waiter
}

func (pl *pool) supply(s shape) {
	p, err := pl.startIsolated(s)
	pl.mu.Lock()
	defer pl.mu.Unlock()
	q := pl.queue(s)
	if errors.Is(err, errNoRoom) && !q.hasFit { // so to try again is no use
		err = fault.OverLimit.Errorf("%w", err)
	}
	if q.starting--; err == nil {
		q.hasFit = true
		pl.offer(q, p)
	} else if len(q.waiters) > q.starting {
		q.answer(started{err: err})
	}
}

func (q *queue) answer(with started) {
	q.waiters[0] <- with
	q.waiters = q.waiters[1:]
}

// giveBack takes a pod that was not used after all.
func (pl *pool) giveBack(s shape, p *pod) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.offer(pl.queue(s), p)
}

func (pl *pool) offer(q *queue, p *pod) {
	if p == nil {
		return
	} else if len(q.waiters) > 0 {
		q.answer(started{pod: p})
		return
	}
	life := strayLife
	if len(q.ready) < pl.size {
		life = warmLife
	}
	q.ready = append(q.ready, p)
	p.expiry = time.AfterFunc(life, func() {
		pl.mu.Lock()
		defer pl.mu.Unlock()
		pl.drop(func(other *pod) bool { return other == p })
	})
	pl.drop(func(*pod) bool { return pl.life.Err() != nil })
}

// drop removes some of the pods that wait. The caller holds the lock.
func (pl *pool) drop(unwanted func(*pod) bool) {
	for _, q := range pl.queues {
		q.ready = slices.DeleteFunc(q.ready, func(p *pod) bool {
			if !unwanted(p) {
				return false
			}
			p.expiry.Stop()
			pl.beside(func() { _ = p.remove() }) // it is tried again
			return true
		})
	}
}

func (pl *pool) empty() {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.drop(func(*pod) bool { return true })
}
