package app

import (
	"context"
	"errors"
	"strings"

	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/text/advice"
)

// Reworked is a change that was made of staged ones. It is empty if the project has all their edits.
type Reworked struct {
	change.Receipt
	Check *check.Report `json:"check,omitempty"`
	Note  string        `json:"note,omitempty"`
}

// BriefReworked is a Reworked with no list of files.
type BriefReworked struct {
	change.BriefReceipt
	Check *check.Report `json:"check,omitempty"`
	Note  string        `json:"note,omitempty"`
}

// Brief returns that.
func (r *Reworked) Brief() BriefReworked { return BriefReworked{r.Briefly(), r.Check, r.Note} }

// Rebase stages a change's edits on the project as it is now. The source is the name of the tool or command.
func (c *Call) Rebase(ctx context.Context, source, id string) (*Reworked, error) {
	return c.rework(ctx, change.Rework{Source: source, IDs: []string{id}})
}

// Merge stages one change that holds several, likewise.
func (c *Call) Merge(ctx context.Context, source string, ids []string) (*Reworked, error) {
	if len(ids) < 2 {
		return nil, errors.New("nothing was staged: a merge takes two changes or more")
	}
	return c.rework(ctx, change.Rework{Source: source, IDs: ids})
}

// Pick stages a part of a change.
func (c *Call) Pick(ctx context.Context, source, id string, part change.Choice) (*Reworked, error) {
	if words := advice.Of(ctx); part.IsAll() {
		return nil, errors.New("nothing was staged: give paths or " + words.Name("hunks"))
	}
	return c.rework(ctx, change.Rework{Source: source, IDs: []string{id}, Part: part})
}

func (c *Call) rework(ctx context.Context, req change.Rework) (*Reworked, error) {
	var last check.Outcomes
	req.Check = c.rechecking(&last)
	staged, err := c.changes.Rework(ctx, c.Scope, req)
	switch {
	case err != nil:
		return nil, err
	case len(staged.Ops) == 0 && len(staged.Remarks) == 0:
		return &Reworked{Note: "Nothing is left to stage: the project has it all already."}, nil
	case len(staged.Ops) == 0:
		return &Reworked{Note: "Nothing is left to stage. " + strings.Join(staged.Remarks, " ")}, nil
	}
	receipt := change.NewReceipt(ctx, staged, nil, c.Config.WriteMode)
	return &Reworked{Receipt: receipt, Check: last.Report(), Note: strings.Join(staged.Remarks, " ")}, nil
}

// rechecking keeps in last the outcomes of the latest run.
func (c *Call) rechecking(last *check.Outcomes) change.Recheck {
	return func(ctx context.Context, draft *change.Change) (_ []change.Verdict, err error) {
		like := check.Spec{Command: sandbox.Command{By: c.caller}, Tell: c.tell}
		*last, err = c.checker.Again(ctx, c.Scope, draft, like)
		return last.Verdicts(), err
	}
}

// Pieces returns what can be taken of a file by itself.
func (c *Call) Pieces(ctx context.Context, op change.Op) ([]change.Piece, error) {
	if err := (change.Ops{op}).Permitted(c.Scope); err != nil {
		return nil, err
	}
	return c.changes.Pieces(ctx, op, change.AnyText)
}
