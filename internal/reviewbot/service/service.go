// Package service reviews pull requests as a forge's webhooks announce them. What it has accepted is in
// SQLite before it answers, and each step can be done again, so a review outlasts any crash.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/project/clones"
	"understudy/internal/reviewbot"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Options are what a Service works with.
type Options struct {
	Settings config.Review
	DB       *state.DB
	Site     forge.Site
	Clones   clones.Pulls
	Log      *slog.Logger
	Review   func(context.Context, Job) (*reviewbot.Report, error)
}

// Job is a pull request that is checked out.
type Job struct {
	Repo      config.ReviewRepo
	Dir, Base string
	Accept    []string
}

// Service is safe for concurrent use.
type Service struct {
	Options
	queue  queue
	meters *meters
	locks  []*flock.Flock
	wake   chan struct{}

	mu      sync.Mutex // held while the queue gains or hands out a review, so that none starts after it was superseded
	running []*running
}

// running is a review that has a goroutine, and one of its repository's clones.
type running struct {
	entry
	slot   int
	cancel context.CancelCauseFunc
}

// Open fails if another service has the same state or the same clones, or if the forge refuses the token.
func Open(ctx context.Context, o Options) (*Service, error) {
	if err := os.MkdirAll(o.Settings.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("review.dir: %w", err)
	}
	s := &Service{Options: o, queue: queue{o.DB}, wake: make(chan struct{}, 1)}
	s.meters = newMeters(s)
	for _, path := range []string{o.DB.Path("reviews.lock"), filepath.Join(o.Settings.Dir, "lock")} {
		lock := flock.New(path)
		if held, err := lock.TryLock(); !held {
			s.Close()
			return nil, errors.Join(fmt.Errorf("another `review serve` uses %s; give this one a state_dir and a review.dir of its own", filepath.Dir(path)), err)
		}
		s.locks = append(s.locks, lock)
	}
	if _, err := o.Site.Me(ctx); errors.Is(err, fault.Unavailable) {
		s.Log.Warn("the forge does not answer yet", "cause", err)
	} else if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close comes after Serve has returned.
func (s *Service) Close() {
	for _, lock := range s.locks {
		_ = lock.Close() // the process's end would free it too
	}
}

func (s *Service) repo(name string) (_ config.ReviewRepo, isListed bool) {
	i := slices.IndexFunc(s.Settings.Repos, func(r config.ReviewRepo) bool { return strings.EqualFold(r.Name, name) })
	if i < 0 {
		return config.ReviewRepo{}, false
	}
	return s.Settings.Repos[i], true
}

// What can come of a webhook that is signed.
const (
	queued    = "queued"
	repeated  = "repeated"
	ignored   = "ignored"
	cancelled = "cancelled"
)

// errSuperseded ends a review whose pull request has a newer head, or was closed.
var errSuperseded = errors.New("a newer push took its place, or the pull request was closed")

// accept returns once the event is on disk.
func (s *Service) accept(ctx context.Context, e forge.Event) (outcome string, err error) {
	if e.Kind == forge.Other {
		return ignored, nil
	}
	repo, isListed := s.repo(e.Repo.String())
	if !isListed {
		return "", fault.NotFound.Errorf("review.repos does not list %s", e.Repo)
	}
	one := entry{delivery: e.Key, repo: repo.Name, number: e.Number, head: e.Head, base: e.Base, asker: e.Author}
	if e.Kind == forge.Commented {
		var isCommand bool
		if one.accept, isCommand = commandIn(e.Comment); !isCommand {
			return ignored, nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	isNew, err := s.queue.add(ctx, one, e.Kind)
	if err != nil || !isNew {
		return repeated, err
	}
	for _, r := range s.running {
		if r.isOf(one) && e.Kind != forge.Commented {
			r.cancel(errSuperseded)
		}
	}
	if s.nudge(); e.Kind == forge.Closed {
		return cancelled, nil
	}
	return queued, nil
}

var command = lazy.Compile(`(?i)^/understudy\s+(?:review|accept((?:[\s,]+` + "`?[0-9a-f]{16}`?" + `){1,50}))\s*$`)

// commandIn reads a comment's first line, and returns the ids that it accepts.
func commandIn(comment string) (accept string, isCommand bool) {
	first, _, _ := strings.Cut(strings.TrimSpace(comment), "\n")
	m := command.FindStringSubmatch(first)
	if m == nil {
		return "", false
	}
	return text.Squeezed(strings.NewReplacer(",", " ", "`", " ").Replace(strings.ToLower(m[1]))), true
}

func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// work runs reviews until ctx ends, and returns once they have stopped.
func (s *Service) work(ctx context.Context) {
	var reviews sync.WaitGroup
	defer reviews.Wait()
	for ctx.Err() == nil {
		if err := s.startDue(ctx, &reviews); err != nil && ctx.Err() == nil {
			s.Log.Error("the queue could not be read", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(time.Second):
		}
	}
}

// startDue starts the oldest reviews that the limits allow. One pull request has one at a time.
func (s *Service) startDue(ctx context.Context, reviews *sync.WaitGroup) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	due, err := s.queue.due(ctx)
	for _, one := range due {
		slot := 0
		for slices.ContainsFunc(s.running, func(r *running) bool { return r.repo == one.repo && r.slot == slot }) {
			slot++
		}
		isBusy := slices.ContainsFunc(s.running, func(r *running) bool { return r.isOf(one) })
		if isBusy || slot >= s.Settings.MaxPerRepo || len(s.running) >= s.Settings.MaxReviews {
			continue
		}
		own, cancel := context.WithCancelCause(ctx)
		r := &running{entry: one, slot: slot, cancel: cancel}
		s.running = append(s.running, r)
		reviews.Go(func() {
			defer s.release(r)
			s.attempt(own, one, slot)
		})
	}
	return err
}

func (s *Service) release(done *running) {
	s.mu.Lock()
	defer s.mu.Unlock()
	done.cancel(nil)
	s.running = slices.DeleteFunc(s.running, func(r *running) bool { return r == done })
	s.nudge()
}
