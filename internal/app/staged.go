package app

import (
	"context"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/stage"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// Changes lists the staged changes in the roots, newest first.
func (c *Call) Changes(ctx context.Context) ([]*change.Change, error) {
	return c.changes.List(ctx, c.Scope)
}

// Find returns the staged change, or the one file of a change, whose id starts with id.
func (c *Call) Find(ctx context.Context, id string) (change.Selection, error) {
	return c.changes.Find(ctx, c.Scope, id)
}

// Newest returns the change that was staged last.
func (c *Call) Newest(ctx context.Context) (change.Selection, error) {
	changes, err := c.Changes(ctx)
	if err != nil {
		return change.Selection{}, err
	}
	if len(changes) == 0 {
		return change.Selection{}, fault.NotFound.Errorf("nothing is staged").Then(advice.Stage)
	}
	return change.Selection{Change: changes[0]}, nil
}

// Standing returns the verdicts of a selection, and whether each is still true of the project.
func (c *Call) Standing(sel change.Selection) change.Standing {
	return change.NewReferee(c.Scope).Standing(sel)
}

// Discard drops a staged change, or one file of it, for good.
func (c *Call) Discard(ctx context.Context, id string) (*change.Discarded, error) {
	return c.changes.Discard(ctx, c.Scope, id)
}

// Listing is all that is staged.
type Listing struct {
	Changes   []ListedChange   `json:"changes"`
	Ops       []ListedOp       `json:"ops"`
	WriteMode config.WriteMode `json:"write_mode"`
	Note      string           `json:"note"`
}

// ListedChange is one change of a Listing.
type ListedChange struct {
	ChangeID   string `json:"change_id"`
	Summary    string `json:"summary"`
	Files      int    `json:"files"`
	Unfinished string `json:"unfinished,omitempty"`
	change.Standing

	Change *change.Change `json:"-"`
}

// ListedOp is one file of a Listing.
type ListedOp struct {
	ID            string      `json:"id"`
	ChangeID      string      `json:"change_id"`
	Path          string      `json:"path"`
	Kind          change.Kind `json:"kind"`
	ExistedBefore bool        `json:"existedBefore"`
	CreatedAt     int64       `json:"createdAt"`
	Source        string      `json:"source"`
	NeedsReview   bool        `json:"needsReview"`
	ReviewNote    string      `json:"reviewNote,omitempty"`
	DiffLines     int         `json:"diffLines"`
}

// Staged describes the staged changes, newest first.
func (c *Call) Staged(ctx context.Context) ([]ListedChange, error) {
	changes, err := c.Changes(ctx)
	if err != nil {
		return nil, err
	}
	listed := []ListedChange{}
	referee := change.NewReferee(c.Scope)
	for _, staged := range changes {
		listed = append(listed, ListedChange{
			ChangeID: staged.ID, Summary: staged.Summary, Files: len(staged.Ops.Files()), Unfinished: staged.Unfinished,
			Standing: referee.Standing(change.Selection{Change: staged}), Change: staged,
		})
	}
	return listed, nil
}

// Listing is Staged, with each file and the size of its diff.
func (c *Call) Listing(ctx context.Context) (*Listing, error) {
	changes, err := c.Staged(ctx)
	if err != nil {
		return nil, err
	}
	l := &Listing{Changes: changes, Ops: []ListedOp{}, WriteMode: c.Config.WriteMode, Note: "Nothing is staged."}
	if len(changes) > 0 {
		l.Note = changes[0].Change.Next(advice.Of(ctx), l.WriteMode)
	}
	for _, listed := range changes {
		for _, op := range listed.Change.Ops.Files() {
			l.Ops = append(l.Ops, c.listOp(ctx, listed.Change, op))
		}
	}
	return l, nil
}

func (c *Call) listOp(ctx context.Context, staged *change.Change, op change.Op) ListedOp {
	added, removed, err := c.changes.Lines(ctx, op)
	if err != nil {
		op.Note = err.Error()
	}
	return ListedOp{
		ID: op.ID, ChangeID: staged.ID, Path: op.Abs(), Kind: op.Kind(), ExistedBefore: op.Kind() != change.Create,
		CreatedAt: staged.CreatedAt.UnixMilli(), Source: staged.Source, DiffLines: added + removed,
		NeedsReview: op.NeedsReview(), ReviewNote: op.ReviewNote(advice.Of(ctx)),
	}
}

// Stage makes a change of the caller's own edits, all or nothing.
func (c *Call) Stage(ctx context.Context, req stage.Request) (*stage.Staged, error) {
	return stage.Stage(ctx, c.sandbox, c.changes, c.Scope, req)
}
