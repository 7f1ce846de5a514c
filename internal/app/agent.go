package app

import (
	"cmp"
	"context"
	"fmt"

	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	"understudy/internal/agent/workercli"
	"understudy/internal/model"
	"understudy/internal/state/job"
)

// RunAgent has the local model do a task in a container, and stages what it wrote.
// Unless the task has a Watch of its own, its steps go to Progress.
func (c *Call) RunAgent(ctx context.Context, task agent.Task) (*agent.Result, error) {
	task.By = c.caller
	task.Steer = c.steer
	watch := task.Watch
	if watch == nil {
		watch = c.reportStep
	}
	ctx, post, end := c.post(ctx, job.Task{Title: task.Text, Dir: task.Dir, Change: cmp.Or(task.ContinueFrom, task.On)})
	defer end()
	task.Watch = func(e agent.Event) {
		postEvent(post, e)
		watch(e)
	}
	return c.agent.Run(ctx, c.Scope, task)
}

func postEvent(post *job.Post, e agent.Event) {
	switch {
	case e.Notice != "":
		post.Step(e.Notice)
	case e.Tool == "":
		post.Await(e.Model, fmt.Sprintf("step %d: waiting for the model", e.Step))
	default:
		post.Step(e.Tool + prefixed(" ", e.Subject) + prefixed(": ", e.Failure))
	}
}

// reportStep leaves out the model's tool calls, whose text is not for the caller.
func (c *Call) reportStep(e agent.Event) {
	switch {
	case e.Notice != "":
		c.tell(e.Notice)
	case e.Tool == "":
		c.Progress(job.Progress{Message: fmt.Sprintf("step %d: %s", e.Step, e.Model), Step: e.Step, MaxSteps: e.MaxSteps})
	}
}

// Propose has the model edit or write one file, with no tools, and stages that.
func (c *Call) Propose(ctx context.Context, p agent.Proposal) (*agent.Proposed, error) {
	ctx, _, end := c.post(ctx, job.Task{Title: p.Instruction, Change: p.On})
	defer end()
	return c.agent.Propose(ctx, c.Scope, p)
}

// Rewrite has the model rewrite each file of a glob, and stages them as one change.
func (c *Call) Rewrite(ctx context.Context, r agent.Rewrite) (*agent.Rewritten, error) {
	ctx, post, end := c.post(ctx, job.Task{Title: r.Instruction, Change: r.On})
	defer end()
	r.Progress = func(message string) {
		post.Step(message)
		c.tell(message)
	}
	return c.agent.Rewrite(ctx, c.Scope, r)
}

// RunWorker has the worker CLI do a task in a container, and stages what it wrote.
func (c *Call) RunWorker(ctx context.Context, task workercli.Task) (*workercli.Result, error) {
	ctx, _, end := c.post(ctx, job.Task{Title: task.Text, Dir: task.Dir, Change: task.On})
	defer end()
	return c.worker.Run(ctx, c.Scope, task)
}

// WorkerHealth says whether the worker's model server answers.
func (c *Call) WorkerHealth(ctx context.Context) (model.Health, error) {
	provider, err := c.providers.Get(c.Config.Worker.Provider)
	if err != nil {
		return model.Health{}, err
	}
	return model.CheckHealth(ctx, provider), nil
}

// AddCustomTool gives the agent another tool, from its next run on.
func (c *Call) AddCustomTool(t customtool.Tool) error { return c.customTools.Register(t) }

// RemoveCustomTool takes one away, and reports whether it was there.
func (c *Call) RemoveCustomTool(name string) (bool, error) { return c.customTools.Unregister(name) }

// CustomTools lists those that were added.
func (c *Call) CustomTools() ([]customtool.Tool, error) {
	tools, err := c.customTools.Tools()
	return listOf(tools), err
}
