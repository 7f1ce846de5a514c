package app

import (
	"context"
	"slices"

	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
)

// FollowUp has the local agent go on from a change, as its sheet showed it, with a person's comments as the task.
// The new change gets every check that the old one has. If the agent made that, the run has the same limits too.
// A round that changes nothing stages nothing.
func (c *Call) FollowUp(ctx context.Context, id, seen string, review agent.Review) (*agent.Result, error) {
	staged, err := c.FindAsSeen(ctx, id, seen)
	if err != nil {
		return nil, err
	}
	task, err := c.agent.FollowUp(ctx, c.Scope, staged, review)
	if err != nil {
		return nil, err
	}
	result, err := c.RunAgent(ctx, task)
	if err != nil || result.Change == nil {
		return result, err
	}
	if made := result.Change; made.Ops.Identity() == staged.Ops.Identity() {
		result.Receipt = change.Receipt{}
		_, err := c.Discard(context.WithoutCancel(ctx), made.ID)
		return result, err
	}
	if err := c.changes.Describe(context.WithoutCancel(ctx), result.Change, staged.Summary, result.Change.Unfinished); err != nil {
		return result, err
	}
	var lacking []change.Verdict
	for _, v := range staged.Checked() {
		if !slices.ContainsFunc(result.Change.Checked(), func(own change.Verdict) bool { return own.Is(v.Checking) }) {
			lacking = append(lacking, v)
		}
	}
	ctx, end := c.postChecks(ctx, "Check", result.Change)
	defer end()
	like := check.Spec{Command: sandbox.Command{By: c.caller}, Tell: c.tell}
	if err := c.checker.Inherit(ctx, c.Scope, result.Change, lacking, like); err != nil {
		result.Warnings = append(result.Warnings, "the checks that could not run count as not passed: "+err.Error())
	}
	return result, nil
}
