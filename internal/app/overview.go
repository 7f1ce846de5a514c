package app

import (
	"context"
	"slices"

	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/state/job"
)

// Round is how a change came about, and what has been made of it.
type Round struct {
	RunID    string `json:"run_id,omitempty"` // if the agent made it
	Model    string `json:"model,omitempty"`
	Previous string `json:"previous,omitempty"` // the change that it went on from, if that is still staged
	Next     string `json:"next,omitempty"`     // the newest that went on from it, and is staged or committed
}

// Card is a staged change in a list.
type Card struct {
	ListedChange
	Round
	Project string
}

// Cards describes the staged changes, newest first.
func (c *Call) Cards(ctx context.Context) ([]Card, error) {
	listing, err := c.Listing(ctx)
	if err != nil {
		return nil, err
	}
	rounds, err := c.runs.Rounds(ctx)
	var cards []Card
	for _, listed := range listing.Changes {
		cards = append(cards, Card{listed, roundOf(listed.ChangeID, rounds), listed.Change.Ops.PatchRoot()})
	}
	return cards, err
}

func roundOf(id string, rounds []agent.Run) (round Round) {
	for _, run := range slices.Backward(rounds) {
		switch {
		case id == run.ChangeID:
			round.RunID, round.Model, round.Previous = run.ID, run.Model, run.Follows
		case id == run.Follows && run.Aborted == "":
			round.Next = run.ChangeID
		}
	}
	return round
}

// Status is all that is known of a change besides its files. Much of it follows the project.
type Status struct {
	Change *change.Change
	change.Standing
	change.Progress
	Round
	Project      string   // its fingerprint as a check would have it now, if the change has one
	ProjectCheck []string // what the config checks this project with
	Conflicts    []change.Conflict
}

// Status returns that of a whole change.
func (c *Call) Status(ctx context.Context, id string) (*Status, error) {
	sel, err := c.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := sel.Ops.Permitted(c.Scope); err != nil {
		return nil, err
	}
	rounds, err := c.runs.Rounds(ctx)
	if err != nil {
		return nil, err
	}
	referee := change.NewReferee(c.Scope)
	s := &Status{
		Change:       sel.Change,
		Standing:     referee.Standing(change.Selection{Change: sel.Change}),
		Progress:     c.changes.Progress(ctx, []*change.Change{sel.Change})[0],
		Round:        roundOf(sel.ID, rounds),
		ProjectCheck: c.Config.For(sel.Ops.Path()).Project.Check,
	}
	if s.Verdict != nil {
		s.Project = referee.Project(c.Scope.Shown())
	}
	hasNoBase := slices.ContainsFunc(sel.Ops, func(op change.Op) bool { return op.Conflict != "" })
	if s.NeedsMerge || hasNoBase {
		s.Conflicts, _ = c.changes.Conflicts(ctx, c.Scope, sel.Change) // a commit says why there is no merge
	}
	return s, nil
}

// Pulse is what a page asks for again and again.
type Pulse struct {
	Mark  string     `json:"mark"` // it is another once something was staged, checked, committed or discarded
	Tasks []job.Task `json:"tasks"`
}

// Pulse returns that.
func (c *Call) Pulse(ctx context.Context) (p Pulse, err error) {
	if p.Tasks, err = c.jobs.Tasks(c.Scope); err == nil {
		p.Mark, err = c.changes.Pulse(ctx)
	}
	return p, err
}

// CancelTask asks a task of any process to stop, and to stage what it has.
func (c *Call) CancelTask(id string) error { return c.jobs.CancelTask(c.Scope, id) }

// post shows some work in Pulse, until end is called.
func (c *Call) post(ctx context.Context, task job.Task) (_ context.Context, p *job.Post, end func()) {
	task.Dir, _ = c.Scope.Resolve(task.Dir) // the work itself refuses one outside the roots
	return c.jobs.Post(ctx, task)
}
