package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Limits is what a follow-up takes over from a task, besides its checks and what it may write.
type Limits struct {
	Provider     string         `json:"provider,omitempty"`
	Model        string         `json:"model,omitempty"`
	NumCtx       int            `json:"num_ctx,omitempty"`
	Think        config.Think   `json:"think,omitempty"`
	MaxSteps     int            `json:"max_steps,omitempty"`
	Timeout      config.Seconds `json:"timeout_s,omitempty"`
	Attempts     int            `json:"attempts,omitempty"`
	Strategy     Strategy       `json:"strategy,omitempty"`
	Escalate     []string       `json:"escalate,omitempty"`
	AllowedTools []string       `json:"allowed_tools,omitempty"`
	Keep         []string       `json:"keep,omitempty"`
	Unchecked    bool           `json:"unchecked,omitempty"`
}

func (t Task) limits() Limits {
	return Limits{
		Provider: t.Provider, Model: t.Params.Model, NumCtx: t.Params.NumCtx, Think: t.Params.Think,
		MaxSteps: t.MaxSteps, Timeout: t.Timeout, Attempts: t.Attempts, Strategy: t.Strategy, Escalate: t.Escalate,
		AllowedTools: t.AllowedTools, Keep: t.Keep, Unchecked: t.Unchecked,
	}
}

// Review is what a person says of a change.
type Review struct {
	Text   string  `json:"comments"`
	Places []Place `json:"places"`
}

// Place is some lines that a review speaks of, in a file as the change has it. Its name is as in the change's sheet.
type Place struct {
	Name  string `json:"name"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// pathsIn returns the places that a change has or, if there are none, its first files.
func (r Review) pathsIn(c *change.Change) (paths []string) {
	root, files := c.Ops.PatchRoot(), slices.DeleteFunc(c.Ops.Files(), func(op change.Op) bool { return op.New.Type != executor.File })
	byPath := files.ByPath()
	for _, p := range r.Places {
		if op, has := byPath[filepath.Join(root, p.Name)]; has {
			paths = append(paths, fmt.Sprintf("%s:%d-%d", op.Abs(), p.First, p.Last))
		}
	}
	if paths == nil {
		paths = files.Paths()
	}
	return paths[:min(len(paths), maxFiles)]
}

// FollowUp returns the task that goes on from a change: with the conversation, checks and limits of the run that made it, if one did.
func (a *Agent) FollowUp(ctx context.Context, scope *policy.Scope, from *change.Change, review Review) (Task, error) {
	task, err := a.goingOn(ctx, scope, from)
	task.Text, task.Paths, task.Revises = review.Text, review.pathsIn(from), true
	return task, err
}

func (a *Agent) goingOn(ctx context.Context, scope *policy.Scope, from *change.Change) (Task, error) {
	earlier, err := a.log.of(ctx, from.ID)
	if errors.Is(err, fault.NotFound) {
		return taskOn(scope, from), nil
	}
	l := earlier.Limits
	return Task{
		ContinueFrom: from.ID,
		Provider:     l.Provider, Params: model.Params{Model: l.Model, NumCtx: l.NumCtx, Think: l.Think},
		MaxSteps: l.MaxSteps, Timeout: l.Timeout, Attempts: l.Attempts, Strategy: l.Strategy, Escalate: l.Escalate,
		AllowedTools: l.AllowedTools, Keep: l.Keep, Unchecked: l.Unchecked,
	}, err
}

// taskOn takes those of a change's checks that are commands, and run where the first does.
func taskOn(scope *policy.Scope, from *change.Change) Task {
	task := Task{On: from.ID}
	if root := from.Ops.PatchRoot(); scope.Contains(root) {
		task.Dir = root
	}
	commands := slices.DeleteFunc(slices.Clone(from.Checked()), func(v change.Verdict) bool { return v.Tests != "" || !scope.Contains(v.Dir) })
	for _, v := range commands {
		if v.Dir == commands[0].Dir {
			task.Dir, task.Checks = v.Dir, append(task.Checks, v.Argv)
		}
	}
	return task
}
