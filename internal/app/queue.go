package app

import (
	"context"
	"errors"
	"sync/atomic"

	"understudy/internal/config"
	"understudy/internal/sys/fault"

	"golang.org/x/sync/semaphore"
)

// queue bounds the calls that hold a container or a model, and those that wait to.
type queue struct {
	running *semaphore.Weighted
	bound   int64
	entered atomic.Int64
}

// The bounds on stdio, whose one client is the user's own.
const stdioCalls, stdioQueue = 64, 1024

func queueFor(purpose Purpose, cfg *config.Config) *queue {
	running, waiting := stdioCalls, stdioQueue
	if purpose == ServeHTTP {
		running, waiting = cfg.HTTP.MaxCalls, cfg.HTTP.MaxQueue
	}
	return &queue{running: semaphore.NewWeighted(int64(running)), bound: int64(running + waiting)}
}

var errBusy = fault.OverLimit.Errorf("the server is busy, and its queue is full (over HTTP, http.max_queue); nothing was done, so retry in a few seconds")

// enter waits for a turn, in order of arrival.
func (q *queue) enter(ctx context.Context) (leave func(), err error) {
	if q.entered.Add(1) > q.bound {
		err = errBusy
	} else if q.running.Acquire(ctx, 1) != nil {
		err = errors.New("cancelled while it waited its turn")
	}
	if err != nil {
		q.entered.Add(-1)
		return nil, err
	}
	return func() {
		q.running.Release(1)
		q.entered.Add(-1)
	}, nil
}
