package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"understudy/internal/config"
	"understudy/internal/state/job"
)

// caller is who waits for a call.
type caller struct {
	roots    []string
	progress func(message string)
	// lifetime, if set, ends with the server. Only then can a call go on after it is answered.
	lifetime context.Context
}

type detached struct {
	JobID string `json:"job_id"`
	Note  string `json:"note"`

	// What a download is of.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Repo     string `json:"repo,omitempty"`
}

// runAsJob answers with the result if that comes within the grace, and else with the job's id.
func (s *Server) runAsJob(ctx context.Context, t tool, c call, arguments json.RawMessage, from caller) (json.RawMessage, error) {
	if !s.running.TryRLock() { // the job's own hold, which outlasts the call's
		return nil, errShuttingDown
	}
	var answered atomic.Bool
	defer answered.Store(true)
	early := make(chan detached, 1)
	c.detach = func(d detached) { early <- d }
	j := s.jobs.Start(from.lifetime, job.Work{
		Kind: t.Name, Scope: c.scope, Steers: t.steers, Ended: s.running.RUnlock,
		Run: func(ctx context.Context, j *job.Job) (json.RawMessage, error) {
			c.steer, c.progress = j, func(p job.Progress) {
				if j.Report(p); !answered.Load() {
					from.progress(p.Message)
				}
			}
			return s.do(ctx, t, c, arguments)
		},
	})
	grace := config.Seconds(float64(c.config.AgentSyncGraceMs) / 1000).Duration()
	if t.steers {
		args := struct {
			RunAsync bool `json:"run_async"`
		}{c.config.AgentAsync}
		_ = json.Unmarshal(arguments, &args) // the tool reports what is wrong with them
		if err := s.jobs.Keep(j); err != nil {
			slog.Warn("a job was not saved", "cause", err)
		}
		if args.RunAsync {
			return s.detach(j, argumentTime, detached{})
		}
	}
	select {
	case <-j.Done():
		if len(early) > 0 { // a program expects its job_id, however soon it ends
			return s.detach(j, 0, <-early)
		}
	case <-ctx.Done():
		j.Cancel()
	case <-time.After(grace):
		return s.detach(j, 0, detached{})
	case d := <-early:
		return s.detach(j, 0, d)
	}
	return j.Outcome()
}

// argumentTime lets a call that is refused outright be an error, and not a job that failed.
const argumentTime = 20 * time.Millisecond

func (s *Server) detach(j *job.Job, wait time.Duration, d detached) (json.RawMessage, error) {
	select {
	case <-j.Done():
		if _, err := j.Outcome(); err != nil {
			return nil, err
		}
	case <-time.After(wait):
	}
	if err := s.jobs.Keep(j); err != nil { // no one could ask for its result
		j.Cancel()
		result, cause := j.Outcome()
		if cause != nil {
			return nil, errors.Join(cause, err)
		}
		return result, nil
	}
	d.JobID, d.Note = j.Snapshot().ID, "It goes on in the background. wait with this job_id returns its result."
	return json.Marshal(d)
}
