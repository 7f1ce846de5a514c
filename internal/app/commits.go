package app

import (
	"bytes"
	"context"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// mayCommit holds a client to the write mode. A person may always commit.
func (c *Call) mayCommit() error {
	if c.caller.MayAlwaysCommit() || c.Config.WriteMode == config.Write {
		return nil
	} else if c.Config.WriteMode == config.Ask {
		return errUndoUnasked
	}
	const refusal = "nothing was written: write_mode is %q, in which tools never change the project"
	return fault.Denied.Errorf(refusal, c.Config.WriteMode).Then(advice.ApplyYourself)
}

func (c *Call) mustAsk() bool { return c.Config.WriteMode == config.Ask && !c.caller.MayAlwaysCommit() }

// Commit writes a staged change, or a part of it, to the project, all or nothing.
// In the write mode ask, a client's commit first fails with a *Question.
func (c *Call) Commit(ctx context.Context, req change.CommitRequest) (_ *change.Committed, err error) {
	if c.mustAsk() {
		req, err = c.consentTo(ctx, req)
	} else {
		err = c.mayCommit()
	}
	if err != nil {
		return nil, err
	}
	req.Check = c.rechecking(new(check.Outcomes))
	return c.changes.Commit(ctx, c.Scope, req)
}

// Undo takes a commit back, or with no id the latest. With force it overwrites files that have changed since.
func (c *Call) Undo(ctx context.Context, id string, force bool) (*change.Undone, error) {
	if err := c.mayCommit(); err != nil {
		return nil, err
	}
	return c.changes.Undo(ctx, c.Scope, id, force)
}

// Revert stages the reverse of a commit. It writes nothing, so it works in every write mode.
func (c *Call) Revert(ctx context.Context, id string) (change.Receipt, error) {
	staged, err := c.changes.Revert(ctx, c.Scope, id)
	return change.NewReceipt(ctx, staged, nil, c.Config.WriteMode), err
}

// Commits lists what understudy has written to the roots, newest first.
func (c *Call) Commits(ctx context.Context) ([]*change.Commit, error) {
	commits, err := c.changes.Commits(ctx, c.Scope)
	return listOf(commits), err
}

// CommitPatch returns what a commit wrote.
func (c *Call) CommitPatch(ctx context.Context, id string) ([]byte, error) {
	_, ops, err := c.changes.FindCommit(ctx, c.Scope, id)
	if err != nil {
		return nil, err
	}
	if err := ops.Permitted(c.Scope); err != nil {
		return nil, err
	}
	var patch bytes.Buffer
	err = c.changes.WriteDiff(ctx, &patch, ops, false, false)
	return patch.Bytes(), err
}
