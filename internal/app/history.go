package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// History is some of the agent's runs, and some commits.
type History struct {
	Runs    []agent.Run      `json:"runs"`
	Commits []*change.Commit `json:"commits"`
}

// History lists all those in the roots, newest first, with no transcripts.
func (c *Call) History(ctx context.Context) (History, error) {
	runs, err := c.runs.Runs(ctx, c.Scope)
	if err != nil {
		return History{}, err
	}
	commits, err := c.Commits(ctx)
	return History{Runs: listOf(runs), Commits: commits}, err
}

// HistoryOf returns the run, with its transcript, and the commit that an id names. It is the start of a run's, a change's or a commit's.
func (c *Call) HistoryOf(ctx context.Context, id string) (History, error) {
	h, err := c.History(ctx)
	if err != nil {
		return h, err
	}
	if id == change.Last {
		newest, err := c.Find(ctx, id)
		if err != nil {
			return h, err
		}
		id = newest.ID
	}
	id = strings.TrimPrefix(id, change.CommitPrefix)
	h.Runs = slices.DeleteFunc(h.Runs, func(r agent.Run) bool {
		return !strings.HasPrefix(r.ID, id) && !strings.HasPrefix(r.ChangeID, id)
	})
	h.Commits = slices.DeleteFunc(h.Commits, func(commit *change.Commit) bool {
		return !strings.HasPrefix(commit.ID, change.CommitPrefix+id)
	})
	switch {
	case len(h.Runs)+len(h.Commits) == 0:
		return h, fault.NotFound.Errorf("no run or commit has the id %q", id).Then(advice.ListCommits)
	case len(h.Runs) > 1 || len(h.Commits) > 1:
		return h, fmt.Errorf("several ids start with %q; give more of it", id)
	case len(h.Runs) == 1:
		err = c.runs.Fill(ctx, &h.Runs[0])
	}
	return h, err
}

// Transcript returns a run with its transcript. It refuses one whose change, or commit, holds a file that is now denied.
func (c *Call) Transcript(ctx context.Context, id string) (*agent.Run, error) {
	h, err := c.HistoryOf(ctx, id)
	if err == nil && len(h.Runs) == 0 {
		err = fault.NotFound.Errorf("no run has the id %q", id)
	}
	if err != nil {
		return nil, err
	}
	run := &h.Runs[0]
	if run.ChangeID == "" {
		return run, nil
	}
	for _, made := range []string{run.ChangeID, change.CommitPrefix + run.ChangeID} {
		if _, err := c.opsOf(ctx, Subject{ID: made}); errors.Is(err, fault.Denied) {
			return nil, err
		}
	}
	return run, nil
}
