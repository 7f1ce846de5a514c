package web

import (
	"context"
	"net/http"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/text"
)

func pulse(ctx context.Context, c *app.Call, _ *http.Request) (app.Pulse, error) { return c.Pulse(ctx) }

// heading is what the list and a change's own view both say of it.
type heading struct {
	ID         string `json:"id"`
	Summary    string `json:"summary"`
	Source     string `json:"source"`
	CreatedAt  int64  `json:"created_at"`
	Unfinished string `json:"unfinished,omitempty"`
	Verdict    string `json:"verdict"` // passed, failed, stale or unchecked
	change.Progress
	app.Round
}

func headingOf(c *change.Change, standing change.Standing, progress change.Progress, round app.Round) heading {
	h := heading{c.ID, c.Summary, c.Source, c.CreatedAt.UnixMilli(), c.Unfinished, "unchecked", progress, round}
	if standing.Verdict != nil {
		h.Verdict = wordFor(*standing.Verdict)
	}
	return h
}

func wordFor(v change.Verdict) string {
	switch {
	case v.Failed():
		return "failed"
	case v.Stale:
		return "stale"
	}
	return "passed"
}

type card struct {
	heading
	Project string `json:"project"`
	Files   int    `json:"files"`
	change.Size
}

type listing struct {
	Roots   []string `json:"roots"`
	Changes []card   `json:"changes"`
}

func list(ctx context.Context, c *app.Call, _ *http.Request) (listing, error) {
	cards, err := c.Cards(ctx)
	l := listing{Roots: c.Scope.Tops(), Changes: []card{}}
	for _, one := range cards {
		l.Changes = append(l.Changes, card{headingOf(one.Change, one.Standing, one.Progress, one.Round), one.Project, one.Files, one.Size})
	}
	return l, err
}

type verdict struct {
	Word      string         `json:"word"`
	Command   string         `json:"command"`
	ExitCode  int            `json:"exit_code"`
	TimedOut  bool           `json:"timed_out,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	StaleWhy  string         `json:"stale_why,omitempty"`
	Rewrote   []string       `json:"rewrote,omitempty"`
	Project   string         `json:"project"` // as it saw that
	CheckedAt int64          `json:"checked_at"`
	Detail    *change.Detail `json:"detail,omitempty"`
}

func verdictsOf(all []change.Verdict) []verdict {
	shown := []verdict{}
	for _, v := range all {
		shown = append(shown, verdict{
			Word: wordFor(v), Command: text.JoinCommand(v.Argv), ExitCode: v.ExitCode, TimedOut: v.TimedOut, Reason: v.Reason,
			StaleWhy: v.StaleBecause, Rewrote: v.Rewrote, Project: v.Project, CheckedAt: v.CheckedAt, Detail: v.Detail,
		})
	}
	return shown
}

type changeStatus struct {
	heading
	Identity     string            `json:"identity"`
	Project      string            `json:"project"`
	Checks       []verdict         `json:"checks"`
	Strength     *change.Strength  `json:"strength,omitempty"`
	ProjectCheck string            `json:"project_check"`
	Conflicts    []change.Conflict `json:"conflicts,omitempty"`
}

func status(ctx context.Context, c *app.Call, r *http.Request) (*changeStatus, error) {
	s, err := c.Status(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return &changeStatus{
		heading:      headingOf(s.Change, s.Standing, s.Progress, s.Round),
		Identity:     s.Change.Ops.Identity(),
		Project:      s.Project,
		Checks:       verdictsOf(s.Verdicts),
		Strength:     s.Change.Strength(),
		ProjectCheck: text.JoinCommand(s.ProjectCheck),
		Conflicts:    s.Conflicts,
	}, nil
}
