package app

import (
	"context"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// RunCommand runs a program in a container, and stages what it wrote. The change's source is the name of the tool or command.
func (c *Call) RunCommand(ctx context.Context, source string, cmd sandbox.Command) (*sandbox.CommandResult, error) {
	cmd.By = c.caller
	ctx, _, end := c.post(ctx, job.Task{Title: text.JoinCommand(cmd.Argv), Dir: cmd.Dir, Change: cmd.On})
	defer end()
	return c.sandbox.Run(ctx, c.Scope, source, cmd)
}

// Verify runs a check in a fresh container with a change, or one file of it, applied. It keeps the verdict with the change.
func (c *Call) Verify(ctx context.Context, id string, spec check.Spec) (*check.Result, error) {
	if spec.Install && !c.caller.MayRunAnything() {
		return nil, fault.Denied.Errorf("only a person may have a change's own dependencies installed, since that uses the network")
	}
	spec.By = c.caller
	ctx, post, end := c.post(ctx, job.Task{Title: "Check " + id + prefixed(": ", text.JoinCommand(spec.Argv)), Change: id})
	defer end()
	tell := spec.Tell
	spec.Tell = func(notice string) {
		if post.Step(notice); tell != nil {
			tell(notice)
		}
	}
	return c.checker.Verify(ctx, c.Scope, id, spec)
}

// StrengthTime returns how long a check's strength may be measured: as given, or else as configured if that is wanted at all.
func (c *Call) StrengthTime(wanted bool, given config.Seconds) config.Seconds {
	if !wanted || given > 0 {
		return given
	}
	return c.Config.Limits.StrengthTime
}

// ForgetVerdict drops the verdict of one check or, with no argv, of those that could not start. It returns those that it dropped.
func (c *Call) ForgetVerdict(ctx context.Context, staged *change.Change, argv []string) ([]change.Verdict, error) {
	return c.changes.Forget(ctx, staged, argv)
}

// ReadOutput returns a page of the output that a result had no room for, or its lines that match a pattern.
func (c *Call) ReadOutput(id string, offset int64, pattern string) (output.Page, error) {
	return c.outputs.Read(id, offset, pattern, c.Config.Limits.MaxResultChars)
}

// WholeOutput is ReadOutput in one page.
func (c *Call) WholeOutput(id string) (output.Page, error) {
	content, err := c.outputs.Content(id)
	return output.Page{ID: id, TotalBytes: int64(len(content)), Text: string(content)}, err
}
