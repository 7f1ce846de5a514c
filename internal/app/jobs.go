package app

import (
	"context"

	"understudy/internal/state/job"
)

// Job returns a job as it is now.
func (c *Call) Job(ctx context.Context, id string) (job.Snapshot, error) {
	return c.jobs.Get(ctx, c.Scope, id)
}

// Jobs lists the jobs in the roots, newest first.
func (c *Call) Jobs(ctx context.Context) ([]job.Snapshot, error) {
	all, err := c.jobs.List(ctx, c.Scope)
	return listOf(all), err
}

// AwaitJob returns a job once it has ended, or as it is when ctx ends.
func (c *Call) AwaitJob(ctx context.Context, id string) (job.Snapshot, error) {
	return c.jobs.Wait(ctx, c.Scope, id)
}

// ControlJob pauses, resumes or cancels a job, or gives it a message.
func (c *Call) ControlJob(ctx context.Context, id, action, message string) (job.Control, error) {
	return c.jobs.Control(ctx, c.Scope, id, action, message)
}
