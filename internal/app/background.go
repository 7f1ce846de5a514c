package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"understudy/internal/config"
	"understudy/internal/state/job"
	"understudy/internal/text/advice"
)

// Detached answers a call whose work goes on as a job.
type Detached struct {
	JobID string `json:"job_id"`
	Note  string `json:"note"`

	// What a download is of.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Repo     string `json:"repo,omitempty"`
}

// argumentTime lets a call that is refused outright be an error, and not a job that failed.
const argumentTime = 20 * time.Millisecond

// runAsJob answers with the result if that comes within the grace, and else with the job's id.
func (a *App) runAsJob(ctx context.Context, w Work, c *Call, from Waiter) (json.RawMessage, error) {
	if !a.running.TryRLock() { // the job's own hold, which outlasts the call's
		return nil, errShuttingDown
	}
	var answered atomic.Bool
	defer answered.Store(true)
	early := make(chan Detached, 1)
	c.detach = func(d Detached) { early <- d }
	j := c.jobs.Start(advice.With(from.Lifetime, advice.Of(ctx)), job.Work{
		Kind: w.Name, Scope: c.Scope, Steers: w.Steered, Ended: a.running.RUnlock,
		Run: func(ctx context.Context, j *job.Job) (json.RawMessage, error) {
			c.steer = j
			c.Progress = func(p job.Progress) {
				j.Report(p)
				if !answered.Load() {
					from.Progress(p.Message)
				}
			}
			return a.run(ctx, w, c)
		},
	})
	if w.Steered {
		if err := c.jobs.Keep(j); err != nil {
			slog.Warn("a job was not saved", "cause", err)
		}
		if async := cmp.Or(w.Async, &c.Config.AgentAsync); *async {
			return c.leaveRunning(ctx, j, argumentTime, Detached{})
		}
	}
	grace := config.Seconds(float64(c.Config.AgentSyncGraceMs) / 1000).Duration()
	select {
	case <-j.Done():
		if len(early) > 0 { // a program expects its job_id, however soon it ends
			return c.leaveRunning(ctx, j, 0, <-early)
		}
	case <-ctx.Done():
		j.Cancel()
	case <-time.After(grace):
		return c.leaveRunning(ctx, j, 0, Detached{})
	case d := <-early:
		return c.leaveRunning(ctx, j, 0, d)
	}
	return j.Outcome()
}

// leaveRunning answers with the job's id, unless the job fails within wait.
func (c *Call) leaveRunning(ctx context.Context, j *job.Job, wait time.Duration, d Detached) (json.RawMessage, error) {
	select {
	case <-j.Done():
		if _, err := j.Outcome(); err != nil {
			return nil, err
		}
	case <-time.After(wait):
	}
	if err := c.jobs.Keep(j); err != nil { // no one could ask for its result
		j.Cancel()
		result, cause := j.Outcome()
		if cause != nil {
			return nil, errors.Join(cause, err)
		}
		return result, nil
	}
	d.JobID = j.Snapshot().ID
	d.Note = advice.Of(ctx).Say(advice.AwaitJob, advice.Facts{ID: d.JobID})
	return json.Marshal(d)
}
