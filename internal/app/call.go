package app

import (
	"context"

	"understudy/internal/agent"
	"understudy/internal/config"
	"understudy/internal/project/clones"
	"understudy/internal/state/job"
	"understudy/internal/state/usage"
	"understudy/policy"
)

// Call is one request: who asks, the settings as they were then, and the folders that it may use.
// Its methods are the product's operations. Each applies the caller's rights itself.
type Call struct {
	Config *config.Config
	Scope  *policy.Scope
	// Progress is told how the work goes. A front end may replace it before it calls a method.
	Progress func(job.Progress)

	*parts
	caller  policy.Caller
	client  string // as in Waiter
	serves  bool   // other calls may follow in this process
	clones  *clones.Clones
	consent Consent
	meter   usage.Meter    // nil unless it is some Work
	detach  func(Detached) // answers now with the job's id, if it runs as one; once at most
	steer   agent.Steering // nil unless it runs as a job
}

// Begin starts a call that runs to its end before it is answered.
func (a *App) Begin(ctx context.Context, by policy.Caller) (*Call, error) {
	opened, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	cfg := a.Config()
	return &Call{
		Config:   cfg,
		Scope:    cfg.Scope(by),
		Progress: func(job.Progress) {},
		parts:    opened,
		caller:   by,
		serves:   a.purpose.serves(),
		clones:   a.clones,
		detach:   func(Detached) {},
	}, nil
}

func (c *Call) tell(message string) { c.Progress(job.Progress{Message: message}) }

// listOf returns items as a list that is [] in JSON, and never null.
func listOf[T any](items []T) []T { return append([]T{}, items...) }
