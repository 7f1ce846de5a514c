package app

import (
	"context"
	"encoding/json"
	"errors"

	"understudy/internal/sandbox"
	"understudy/internal/state/usage"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Work is a call that a server has been sent.
type Work struct {
	Name string // under which its usage and its job are kept
	Run  func(context.Context, *Call) (result any, err error)

	Slow    bool  // it holds a container or a model, so it waits its turn and may go on as a job
	Commits bool  // it may fail with a *Question
	Steered bool  // that job can be paused and spoken to
	Async   *bool // whether steered work is a job from the start; nil leaves that to the config

	// Watch, if set, is called as the work starts. What it returns is given the work's error.
	Watch func() (ended func(error))
}

// Waiter is who waits for some Work.
type Waiter struct {
	Caller  policy.Caller
	Client  string // tells it from the server's other clients, where they can be told apart
	Consent Consent
	// Lifetime, if set, ends with the server. Only then can work go on after it is answered.
	Lifetime context.Context
	Progress func(message string) // it is needed with a Lifetime
}

// MaxErrorBytes is the most of an error that a front end should send to a model.
const MaxErrorBytes = 4000

var errShuttingDown = fault.Unavailable.Errorf("the server is shutting down; call again when it is back")

// Do runs work, and returns its result as JSON that fits limits.max_result_chars. Slow work that outlasts
// agent_sync_grace_ms returns a Detached. A panic becomes an error, and every error has its next step.
func (a *App) Do(ctx context.Context, w Work, from Waiter) (result json.RawMessage, err error) {
	if !a.running.TryRLock() {
		return nil, errShuttingDown
	}
	defer a.running.RUnlock()
	defer bounded.CatchPanic(&err)
	c, err := a.Begin(ctx, from.Caller)
	if err != nil {
		return nil, err
	}
	c.client, c.consent, c.meter = from.Client, from.Consent, c.usage.Meter(w.Name)
	mayAsk := w.Commits && c.mustAsk() && c.consent.Given == nil // which a job could not
	if w.Slow && from.Lifetime != nil && !mayAsk {
		result, err = a.runAsJob(ctx, w, c, from)
	} else {
		result, err = a.run(ctx, w, c)
	}
	if _, asks := errors.AsType[*Question](err); asks {
		return nil, err
	}
	sent := len(result)
	if err != nil {
		sent = min(len(err.Error()), MaxErrorBytes)
	}
	c.meter(usage.Totals{Calls: 1, SentBytes: int64(sent)})
	return result, err
}

func (a *App) run(ctx context.Context, w Work, c *Call) (_ json.RawMessage, err error) {
	if w.Watch != nil {
		ended := w.Watch()
		defer func() { ended(err) }()
	}
	defer bounded.CatchPanic(&err)
	if w.Slow {
		leave, err := a.queue.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	result, err := w.Run(WithWaits(sandbox.WithNotices(usage.With(ctx, c.meter), c.tell), c.tell), c)
	if err != nil {
		return nil, fault.Advise(advice.Of(ctx), err)
	}
	return c.outputs.Fit(result, c.Config.Limits.MaxResultChars)
}

// Drain refuses new Work, and returns once all that was running has ended, jobs too. Until resume is called, no more starts.
func (a *App) Drain() (resume func()) {
	a.running.Lock()
	return a.running.Unlock
}
