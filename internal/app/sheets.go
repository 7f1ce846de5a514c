package app

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
)

// Subject is what a person reads: a change or a commit, or with Since how a change differs from an earlier one.
type Subject struct{ ID, Since string }

// Sheet lays a subject out. It fails with fault.Denied if that holds a denied file.
func (c *Call) Sheet(ctx context.Context, of Subject) (*change.Sheet, error) {
	ops, err := c.opsOf(ctx, of)
	if err != nil {
		return nil, err
	}
	return c.changes.Sheet(ctx, ops)
}

func (c *Call) opsOf(ctx context.Context, of Subject) (change.Ops, error) {
	if strings.HasPrefix(of.ID, change.CommitPrefix) {
		_, ops, err := c.changes.FindCommit(ctx, c.Scope, of.ID)
		return ops, errors.Join(err, ops.Permitted(c.Scope))
	}
	sel, err := c.Find(ctx, of.ID)
	if err != nil {
		return nil, err
	}
	sel.Op = nil
	if of.Since != "" {
		earlier, err := c.Find(ctx, of.Since)
		if err != nil {
			return nil, err
		}
		sel = change.Between(earlier, sel)
	}
	return c.changes.AsTheyStand(ctx, c.Scope, sel)
}

// Versions returns the content of a sheet's file, before and after.
func (c *Call) Versions(ctx context.Context, f change.SheetFile) (old, now []byte, err error) {
	if err := (change.Ops{f.Op}).Permitted(c.Scope); err != nil {
		return nil, nil, err
	}
	return c.changes.Versions(ctx, f)
}

// Chosen is what a person has ticked on the sheet of a change, and what they allow.
type Chosen struct {
	Seen    string        `json:"seen"`     // the sheet's Identity
	SawPass bool          `json:"saw_pass"` // they were shown that the checks had passed on just this
	Ticks   []change.Tick `json:"ticks"`

	Merge           bool `json:"merge"`
	Force           bool `json:"force"`
	AllowUnfinished bool `json:"allow_unfinished"`
	AllowFailed     bool `json:"allow_failed"`
	AllowProtected  bool `json:"allow_protected"`
}

// FindAsSeen returns a whole change. It fails with fault.Stale unless that is as the sheet of an Identity shows it.
func (c *Call) FindAsSeen(ctx context.Context, id, seen string) (*change.Change, error) {
	sel, err := c.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	return sel.Change, sel.Ops.IsAsSeen(seen)
}

// request gives the pieces even if they are all, where a pass has gone stale, so that the checks run again.
func (c *Call) request(ctx context.Context, staged *change.Change, chosen Chosen) (req change.CommitRequest, isAll bool, err error) {
	if chosen.Seen == "" || len(chosen.Ticks) == 0 {
		return req, false, errors.New("nothing is ticked")
	}
	sheet, err := c.changes.Sheet(ctx, staged.Ops)
	if err != nil {
		return req, false, err
	}
	req = change.CommitRequest{
		ID: staged.ID, Seen: chosen.Seen, SawPass: chosen.SawPass,
		Merge: chosen.Merge, Force: chosen.Force,
		AllowUnfinished: chosen.AllowUnfinished, AllowFailed: chosen.AllowFailed, AllowProtected: chosen.AllowProtected,
	}
	pieces, isAll, err := c.changes.Ticked(ctx, sheet, chosen.Ticks)
	verdict := c.Standing(change.Selection{Change: staged}).Verdict
	if wentStale := verdict != nil && verdict.Stale && !verdict.Failed(); !isAll || wentStale && !chosen.SawPass {
		req.Part.Pieces = pieces
	}
	return req, isAll, err
}

// CommitChosen writes what was ticked. The checks first run on it, unless they have passed on just that.
func (c *Call) CommitChosen(ctx context.Context, id string, chosen Chosen) (*change.Committed, error) {
	staged, err := c.FindAsSeen(ctx, id, chosen.Seen)
	if err != nil {
		return nil, err
	}
	req, _, err := c.request(ctx, staged, chosen)
	if err != nil {
		return nil, err
	}
	ctx, end := c.postChecks(ctx, "Commit", staged)
	defer end()
	return c.Commit(ctx, req)
}

// CheckChosen runs the change's checks on what was ticked. Only the verdicts on a whole change, not merged, are kept with it.
func (c *Call) CheckChosen(ctx context.Context, id string, chosen Chosen) (_ []change.Verdict, areKept bool, err error) {
	staged, err := c.FindAsSeen(ctx, id, chosen.Seen)
	if err != nil {
		return nil, false, err
	}
	req, isAll, err := c.request(ctx, staged, chosen)
	if err != nil {
		return nil, false, err
	}
	if isAll && !chosen.Merge {
		result, err := c.Verify(ctx, staged.ID, check.Spec{})
		if err != nil {
			return nil, false, err
		}
		return result.Verdicts, true, nil
	}
	ctx, end := c.postChecks(ctx, "Check a selection of", staged)
	defer end()
	req.Check = c.rechecking(new(check.Outcomes))
	verdicts, err := c.changes.Try(ctx, c.Scope, req)
	return verdicts, false, err
}

// VerifyInItsProject is Verify for a person who stands in no folder. A new check runs at the top of the change's project.
func (c *Call) VerifyInItsProject(ctx context.Context, id string, spec check.Spec) (*check.Result, error) {
	sel, err := c.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	spec.From = cmp.Or(c.Config.For(sel.Ops.Path()).Project.Path, sel.Ops[0].Root)
	spec.Stdout, spec.Stderr = output.NewCapture(0), output.NewCapture(0)
	return c.Verify(ctx, id, spec)
}

// postChecks has the call's progress shown in Pulse.
func (c *Call) postChecks(ctx context.Context, verb string, staged *change.Change) (_ context.Context, end func()) {
	ctx, post, end := c.post(ctx, job.Task{Title: verb + " “" + staged.Summary + "”", Change: staged.ID})
	c.Progress = func(p job.Progress) { post.Step(p.Message) }
	return ctx, end
}
