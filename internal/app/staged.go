package app

import (
	"context"
	"slices"

	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/stage"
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

// Standing returns the verdicts of a selection, and whether each is still true of the project.
func (c *Call) Standing(sel change.Selection) change.Standing {
	return change.NewReferee(c.Scope).Standing(sel)
}

// Discard drops a staged change, or one file of it, for good.
func (c *Call) Discard(ctx context.Context, id string) (*change.Discarded, error) {
	return c.changes.Discard(ctx, c.Scope, id)
}

// DiscardAll drops every change in the roots, for good.
func (c *Call) DiscardAll(ctx context.Context) (*change.Discarded, error) {
	return c.changes.DiscardAll(ctx, c.Scope)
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
	ChangeID  string `json:"change_id"`
	Summary   string `json:"summary"`
	CreatedAt int64  `json:"created_at"`
	Files     int    `json:"files"`
	change.Size
	change.Progress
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

// Listing describes the staged changes, newest first.
func (c *Call) Listing(ctx context.Context) (*Listing, error) {
	changes, err := c.Changes(ctx)
	if err != nil {
		return nil, err
	}
	l := &Listing{Changes: []ListedChange{}, Ops: []ListedOp{}, WriteMode: c.Config.WriteMode, Note: "Nothing is staged."}
	referee, progress := change.NewReferee(c.Scope), c.changes.Progress(ctx, changes)
	for i, staged := range changes {
		listed := ListedChange{
			ChangeID: staged.ID, Summary: staged.Summary, CreatedAt: staged.CreatedAt.UnixMilli(), Unfinished: staged.Unfinished,
			Progress: progress[i], Standing: referee.Standing(change.Selection{Change: staged}), Change: staged,
		}
		for _, op := range staged.Ops.Files() {
			file, size := c.listOp(ctx, staged, op)
			l.Ops, listed.Files = append(l.Ops, file), listed.Files+1
			listed.Add(size)
		}
		l.Changes = append(l.Changes, listed)
	}
	if i := slices.IndexFunc(progress, func(p change.Progress) bool { return !p.InProject }); i >= 0 {
		l.Note = changes[i].Next(advice.Of(ctx), l.WriteMode)
	} else if len(changes) > 0 {
		l.Note = "The project has all of these already."
	}
	return l, nil
}

func (c *Call) listOp(ctx context.Context, staged *change.Change, op change.Op) (ListedOp, change.Size) {
	stat, err := c.changes.Stat(ctx, op)
	if err != nil {
		op.Note = err.Error()
	}
	return ListedOp{
		ID: op.ID, ChangeID: staged.ID, Path: op.Abs(), Kind: op.Kind(), ExistedBefore: op.Kind() != change.Create,
		CreatedAt: staged.CreatedAt.UnixMilli(), Source: staged.Source, DiffLines: stat.Added + stat.Removed,
		NeedsReview: op.NeedsReview(), ReviewNote: op.ReviewNote(advice.Of(ctx)),
	}, stat.Size
}

// Stage makes a change of the caller's own edits, all or nothing.
func (c *Call) Stage(ctx context.Context, req stage.Request) (*stage.Staged, error) {
	return stage.Stage(ctx, c.sandbox, c.changes, c.Scope, req)
}
