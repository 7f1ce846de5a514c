package app

import (
	"context"

	"understudy/internal/forge"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/render"
	"understudy/policy"
)

// Review runs the checks on a change and on its base, and has a model read the diff.
func (c *Call) Review(ctx context.Context, req reviewbot.Request) (*reviewbot.Report, error) {
	req.By = c.caller
	req.Progress = c.tell
	reviewer := reviewbot.Reviewer{
		Config: c.Config, Providers: c.providers, Sandbox: c.sandbox, Reader: c.reader, Agent: c.agent, Changes: c.changes,
	}
	return reviewer.Review(ctx, c.Scope, req)
}

// PostReview puts a report on a pull request, in place of the last one. bot is the login that an app's token comments as.
// It needs no state, and runs nothing of the repository's.
func (a *App) PostReview(ctx context.Context, report *reviewbot.Report, repo forge.Repo, number int, bot string) (forge.Posted, error) {
	client, err := forge.Connect(ctx, a.Config().Scope(policy.Operator()))
	if err != nil {
		return forge.Posted{}, err
	}
	return client.Upsert(ctx, repo, number, render.Marker, render.Markdown(report), bot)
}
