package change

import (
	"context"
	"slices"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// Next says in one line what to do with the change.
func (c *Change) Next(words advice.Words, mode config.WriteMode) string {
	step, what := c.nextStep(mode)
	return words.Say(step, advice.Facts{ID: c.ID, What: what})
}

// NextOnceShown is Next, for a caller that has been given the patch and a pass.
func (c *Change) NextOnceShown(words advice.Words, mode config.WriteMode) string {
	if step, _ := c.nextStep(mode); step == advice.Commit {
		return words.Say(advice.CommitShown, advice.Facts{ID: c.ID})
	}
	return c.Next(words, mode)
}

func (c *Change) nextStep(mode config.WriteMode) (step advice.Step, what string) {
	conflict, protected := c.Ops.firstConflict(), c.Ops.protected()
	switch {
	case conflict != nil:
		return advice.WorkAgain, text.Shorten(conflict.Path, 100) + " " + conflict.Conflict
	case c.Unfinished != "":
		return advice.Finish, ""
	case c.Fault() != "":
		return advice.Mend, ""
	case c.IsBehind():
		return advice.RebaseFirst, ""
	case mode != config.Propose:
		return advice.Commit, ""
	case len(protected) > 0:
		return advice.ApplyPartOfPatch, text.Count(len(protected), "protected file") + ", such as " + text.Shorten(protected[0].Path, 100)
	}
	return advice.ApplyPatch, ""
}

// Receipt is how every tool reports what it staged. It is empty if nothing changed.
type Receipt struct {
	ChangeID   string             `json:"change_id,omitempty"`
	StagedOps  []ReceiptOp        `json:"staged_ops,omitempty"`
	MoreOps    int                `json:"more_ops,omitempty"`
	Unfinished string             `json:"unfinished,omitempty"`
	Next       string             `json:"next,omitempty"`
	LeftOut    []executor.LeftOut `json:"left_out,omitempty"`

	Change *Change `json:"-"`
}

// ReceiptOp is one file of a receipt.
type ReceiptOp struct {
	ID          string `json:"id"`
	Path        string `json:"path"`
	Kind        Kind   `json:"kind"`
	NeedsReview bool   `json:"needs_review,omitempty"`
}

const maxReceiptOps = 20

// NewReceipt describes a change, which may be nil.
func NewReceipt(ctx context.Context, c *Change, leftOut []executor.LeftOut, mode config.WriteMode) Receipt {
	r := Receipt{LeftOut: leftOut, Change: c}
	if c == nil {
		return r
	}
	files := c.Ops.Files()
	r.ChangeID, r.Unfinished, r.Next = c.ID, c.Unfinished, c.Next(advice.Of(ctx), mode)
	r.MoreOps = max(len(files)-maxReceiptOps, 0)
	for _, op := range files[:len(files)-r.MoreOps] {
		r.StagedOps = append(r.StagedOps, ReceiptOp{ID: op.ID, Path: op.Abs(), Kind: op.Kind(), NeedsReview: op.NeedsReview()})
	}
	return r
}

// BriefReceipt is a Receipt for a caller that knows what it asked for, and what to do next.
type BriefReceipt struct {
	ChangeID    string             `json:"change_id,omitempty"`
	Files       int                `json:"files,omitempty"`
	NeedsReview bool               `json:"needs_review,omitempty"`
	Unfinished  string             `json:"unfinished,omitempty"`
	LeftOut     []executor.LeftOut `json:"left_out,omitempty"`
}

// Briefly counts the files, in place of naming them.
func (r Receipt) Briefly() BriefReceipt {
	b := BriefReceipt{ChangeID: r.ChangeID, Unfinished: r.Unfinished, LeftOut: r.LeftOut}
	if r.Change != nil {
		b.Files, b.NeedsReview = len(r.Change.Ops.Files()), slices.ContainsFunc(r.Change.Ops, Op.NeedsReview)
	}
	return b
}
