package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"understudy/internal/state/usage"
)

const (
	maxTries      = 3
	firstPause    = 250 * time.Millisecond
	maxRetryAfter = time.Minute
)

// passing is a failure that another try may not meet.
type passing struct {
	error
	retryAfter time.Duration
}

func (p passing) Unwrap() error { return p.error }

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 32); err == nil {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// queues holds a semaphore for each server.
var queues sync.Map

// steady waits its turn at a server, and tries again where that can help.
type steady struct {
	Model
	provider      Provider
	probing       *atomic.Int64 // the time that opening it took, which the first call pays
	queue         *semaphore.Weighted
	thinkingAsked bool
	meter         usage.Meter
}

func newSteady(m Model, p Provider, params Params, meter usage.Meter, probing time.Duration) steady {
	queue, _ := queues.LoadOrStore(p.Server(), semaphore.NewWeighted(int64(p.concurrency())))
	unpaid := new(atomic.Int64)
	unpaid.Store(int64(probing))
	return steady{m, p, unpaid, queue.(*semaphore.Weighted), params.Think != "" && params.Think != "false", meter}
}

func (m steady) Chat(ctx context.Context, req Request) (Reply, error) {
	if err := m.queue.Acquire(ctx, 1); err != nil {
		return Reply{}, fmt.Errorf("while it waited for the provider's other calls: %w", context.Cause(ctx))
	}
	defer m.queue.Release(1)
	ctx, cancel := m.provider.withRequestTimeout(ctx, time.Duration(m.probing.Swap(0)))
	defer cancel()
	first, err := m.try(ctx, req)
	if err != nil || !first.AllThinking() || m.thinkingAsked {
		return first, err
	}
	req.noThinking = true
	reply, err := m.try(ctx, req)
	reply.PromptTokens, reply.CompletionTokens = reply.PromptTokens+first.PromptTokens, reply.CompletionTokens+first.CompletionTokens
	return reply, err
}

func (m steady) try(ctx context.Context, req Request) (Reply, error) {
	for n := 1; ; n++ {
		reply, err := m.Model.Chat(ctx, req)
		m.meter(usage.Totals{Model: m.Info().Name, PromptTokens: reply.PromptTokens, CompletionTokens: reply.CompletionTokens})
		failure, passes := errors.AsType[passing](err)
		deadline, _ := ctx.Deadline()
		switch {
		case !passes:
			return outOfThinking(withoutThinkTags(reply, req), req), err
		case failure.retryAfter > min(maxRetryAfter, max(time.Until(deadline), 0)):
			return reply, fmt.Errorf("%w; it asks for a wait of %v, so try again then", err, failure.retryAfter.Round(time.Second))
		case n == maxTries:
			return reply, fmt.Errorf("%w (tried %d times)", err, n)
		}
		select {
		case <-time.After(max(failure.retryAfter, firstPause<<(n-1))):
		case <-ctx.Done():
			return reply, fmt.Errorf("%w, after this failure: %w", context.Cause(ctx), err)
		}
	}
}

// withoutQuote drops what follows where a server quotes a reply that it cannot parse: that may quote a file.
func withoutQuote(message string) string {
	for _, mark := range []string{"raw=", "last read:", "Failed to parse input at pos"} {
		if before, _, found := strings.Cut(message, mark); found {
			message = before + mark + " …"
		}
	}
	return message
}
