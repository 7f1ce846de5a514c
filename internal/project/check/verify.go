package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Verify runs a check in a fresh container with a whole change applied, and keeps the
// verdict with the change. What the check writes is dropped. With no command, the change's checks run again.
//
// For an op's id, the check runs in that file's folder and is given the file,
// in place of {file} or else at the end. For a change's id it runs in the root,
// and {file} stands for all the files.
func (c *Checker) Verify(ctx context.Context, scope *policy.Scope, id string, check Spec) (*Result, error) {
	sel, err := c.changes.Find(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	checks, err := c.checksOf(scope, sel, check)
	if err != nil {
		return nil, err
	}
	ops, bases, err := c.combine(ctx, scope, sel.Change, check.On)
	if err != nil {
		return nil, err
	}
	result := &Result{ChangeID: sel.ID, Restored: []string{}}
	referee := change.NewReferee(scope)
	var outcomes []*Outcome
	var kept *change.Verdict
	for _, one := range checks {
		o, err := c.Series(scope).judge(ctx, ops, bases, one)
		if err != nil {
			return nil, err
		}
		if outcomes = append(outcomes, o); result.Outcome == nil || result.OK {
			result.take(o)
		}
		if referee.Knows(o.Verdict.Tops, o.Verdict.Project); check.On != "" || foundNone(one, o) || o.Compared.isClean() {
			continue
		}
		if err := c.changes.Record(ctx, sel.Change, o.Verdict); err != nil {
			return nil, fmt.Errorf("keep the verdict: %w", err)
		}
		kept = &o.Verdict
	}
	if check.Strength > 0 && !result.OK {
		result.Warnings = append(result.Warnings, "the strength was not measured, since the check does not pass")
	} else if check.Strength > 0 {
		own := sel.Ops
		if sel.Op != nil {
			own = change.Ops{*sel.Op}
		}
		if result.Measured, err = c.measure(ctx, own, outcomes, check.Strength.Duration()); err != nil {
			return nil, fmt.Errorf("the check passed, but its strength could not be measured: %w", sandbox.Cause(ctx, err))
		}
		if kept != nil && sel.Op == nil {
			kept.Detail.Strength = strengthOf(result.Measured)
			if err := c.changes.Record(ctx, sel.Change, *kept); err != nil {
				return nil, fmt.Errorf("keep the strength: %w", err)
			}
		}
	}
	if result.shorten(c.sandbox); check.On != "" {
		result.Note = "It ran with another change applied first, so no verdict is kept with this one."
		return result, nil
	}
	result.Standing = referee.Standing(change.Selection{Change: sel.Change})
	return result, result.explain(advice.Of(ctx), sel.Ops)
}

// foundNone reports a search for tests that came to nothing, which says nothing of the change.
func foundNone(check Spec, o *Outcome) bool {
	return check.Tests != nil && (check.Tests.IsFiltered() || len(check.Tests.Args) > 0) && o.Status() == testrun.NoneRan && o.Failed == 0
}

func (c *Checker) checksOf(scope *policy.Scope, sel change.Selection, check Spec) (_ []Spec, err error) {
	switch {
	case check.Tests != nil:
		return []Spec{check}, nil
	case len(check.Argv) == 0:
		return c.again(sel.Change, check)
	}
	if err := check.Check(c.sandbox.Config()); err != nil {
		return nil, err
	}
	if check.Dir == "" && isProjectOf(scope, check.From, sel) {
		check.Dir = check.From
	}
	check.Dir = cmp.Or(check.Dir, defaultDir(scope, sel))
	check.Argv, err = fillIn(check.Argv, sel)
	return []Spec{check}, err
}

// isProjectOf reports whether a real folder lies in a project that a whole change has files in.
func isProjectOf(scope *policy.Scope, dir string, sel change.Selection) bool {
	top := scope.ShownAbove(dir)
	if top == "" || sel.Op != nil {
		return false
	}
	if repo, ok := gitrepo.Find(dir); ok && policy.Within(top, repo.Top) {
		top = repo.Top
	}
	return slices.ContainsFunc(sel.Ops, func(op change.Op) bool { return policy.Within(top, op.Abs()) })
}

// again returns a change's checks, to be run in the way of like.
func (c *Checker) again(of *change.Change, like Spec) (checks []Spec, err error) {
	if len(of.Checked()) == 0 {
		return nil, errors.New("the change has had no check, so there is none to run again; give a command")
	}
	if err := c.sandbox.Config().CommandsOff(); err != nil && !like.By.MayRunAnything() {
		return nil, err
	}
	return specsOf(of, of.Checked(), like)
}

// specsOf returns the checks of some verdicts, to be run on a change.
func specsOf(of *change.Change, verdicts []change.Verdict, like Spec) (checks []Spec, err error) {
	for _, v := range verdicts {
		check := like
		check.Argv, check.Dir, check.By = v.Argv, v.Dir, like.By.Vouched()
		check.Install = like.Install || v.Installed && v.Digest == of.Ops.Digest()
		if v.Tests != "" {
			err = errors.Join(err, json.Unmarshal([]byte(v.Tests), &check.Tests))
		}
		checks = append(checks, check)
	}
	return checks, err
}

// combine returns the ops of a change on top of the change on, which may be "", and what they were made on.
func (c *Checker) combine(ctx context.Context, scope *policy.Scope, top *change.Change, on string) (change.Ops, []*change.Change, error) {
	bases, err := c.changes.BasesOf(ctx, top)
	if err != nil || on == "" {
		return top.Ops, bases, err
	}
	under, err := c.changes.Find(ctx, scope, on)
	if err != nil {
		return nil, nil, fmt.Errorf("on: %w", err)
	}
	ops, _, err := c.changes.Together(ctx, scope, change.Selection{Change: under.Change}, change.Selection{Change: top})
	if err != nil {
		return nil, nil, fmt.Errorf("nothing was checked: %w", err)
	}
	bases, err = c.changes.BasesOf(ctx, &change.Change{Ops: ops, Bases: append(slices.Clip(top.Bases), under.ID)})
	return ops, bases, err
}

func defaultDir(scope *policy.Scope, sel change.Selection) string {
	if sel.Op != nil && sel.Op.New.Type != executor.Absent {
		return filepath.Dir(sel.Op.Abs())
	}
	for _, root := range scope.Roots() {
		if policy.Within(root.Path, sel.Ops.Path()) {
			return root.Path
		}
	}
	return ""
}
