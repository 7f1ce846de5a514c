package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"understudy/internal/sys/fault"
)

// action is work that outlives its request, so that a reload neither cancels it nor loses its outcome.
// The page gives each a key, and one that is sent twice is done once.
type action struct {
	key, subject string
	done         chan struct{}
	result       any
	err          error
}

func (a *action) isDone() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// actions holds those that run, and the latest that have ended.
type actions struct {
	lifetime context.Context
	running  sync.WaitGroup

	mu  sync.Mutex
	all []*action
}

const keptActions = 50

// start refuses while another action runs on the same change or commit.
func (s *actions) start(key, subject string, work func(context.Context) (any, error)) (*action, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch earlier := s.find(key); {
	case key == "":
		return nil, errors.New("the header Idempotency-Key is missing")
	case earlier != nil:
		return earlier, nil
	case s.lifetime.Err() != nil:
		return nil, fault.Unavailable.Errorf("nothing was done: the server is stopping")
	case slices.ContainsFunc(s.all, func(a *action) bool { return a.subject == subject && !a.isDone() }):
		return nil, fault.Unavailable.Errorf("nothing was done: something else is already under way on this change")
	}
	if oldest := slices.IndexFunc(s.all, (*action).isDone); len(s.all) >= keptActions && oldest >= 0 {
		s.all = slices.Delete(s.all, oldest, oldest+1)
	}
	a := &action{key: key, subject: subject, done: make(chan struct{})}
	s.all = append(s.all, a)
	s.running.Go(func() {
		defer close(a.done)
		a.result, a.err = work(s.lifetime)
	})
	return a, nil
}

// find needs the mutex.
func (s *actions) find(key string) *action {
	if i := slices.IndexFunc(s.all, func(a *action) bool { return a.key == key }); i >= 0 {
		return s.all[i]
	}
	return nil
}

// end waits for all, once the lifetime is over.
func (s *actions) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running.Wait()
}

// await answers for an action that was started before.
func (s *actions) await(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	a := s.find(r.PathValue("key"))
	s.mu.Unlock()
	if a == nil {
		answer(w, nil, fault.Unavailable.Errorf("the server stopped before it had answered; the list and the history show what was done"))
		return
	}
	a.answer(w, r)
}

// patience is short, since a browser has only six connections for all its tabs.
const patience = 2 * time.Second

// answer gives the outcome, or else 202 for the page to ask again.
func (a *action) answer(w http.ResponseWriter, r *http.Request) {
	select {
	case <-a.done:
		answer(w, a.result, a.err)
	case <-time.After(patience):
		send(w, http.StatusAccepted, nil)
	case <-r.Context().Done():
		send(w, http.StatusAccepted, nil)
	}
}
