package web

import (
	"context"
	"net/http"
	"strconv"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/state/drafts"
	"understudy/internal/state/usage"
	"understudy/internal/sys/fault"
)

type pastCommit struct {
	*change.Commit
	IsUndo bool `json:"is_undo"`
}

type past struct {
	Commits []pastCommit `json:"commits"`
	Runs    []agent.Run  `json:"runs"`
}

func history(ctx context.Context, c *app.Call, _ *http.Request) (past, error) {
	h, err := c.History(ctx)
	p := past{Commits: []pastCommit{}, Runs: h.Runs}
	for _, one := range h.Commits {
		p.Commits = append(p.Commits, pastCommit{one, one.IsUndo()})
	}
	return p, err
}

func run(ctx context.Context, c *app.Call, r *http.Request) (*agent.Run, error) {
	return c.Transcript(ctx, r.PathValue("id"))
}

func usageByDay(ctx context.Context, c *app.Call, r *http.Request) ([]usage.Day, error) {
	days, err := strconv.Atoi(r.FormValue("days"))
	if err != nil {
		return nil, fault.NotFound.Errorf("days must be a number")
	}
	return c.UsageByDay(ctx, days)
}

func ownerOf(id string) string {
	if id == "settings" {
		return drafts.Settings
	}
	return id
}

func draft(ctx context.Context, c *app.Call, r *http.Request) (drafts.Draft, error) {
	return c.PageDraft(ctx, ownerOf(r.PathValue("id")))
}

func saveDraft(ctx context.Context, c *app.Call, id string, entries drafts.Draft) (struct{}, error) {
	return struct{}{}, c.SavePageDraft(ctx, ownerOf(id), entries)
}
