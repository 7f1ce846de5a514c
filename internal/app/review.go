package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/project/check"
	"understudy/internal/project/clones"
	"understudy/internal/reviewbot"
	"understudy/internal/reviewbot/publish"
	"understudy/internal/reviewbot/service"
	"understudy/policy"
)

// Review runs the checks on a change and on its base, and has a model read the diff and prove what it suspects.
func (c *Call) Review(ctx context.Context, req reviewbot.Request) (*reviewbot.Report, error) {
	req.By = c.caller
	req.Progress = c.tell
	reviewer := reviewbot.Reviewer{
		Config: c.Config, Providers: c.providers, Sandbox: c.sandbox, Reader: c.reader, Agent: c.agent, Changes: c.changes,
	}
	return reviewer.Review(ctx, c.Scope, req)
}

// Forge says where a review is posted.
type Forge struct {
	Kind string // forge.GitHub or forge.Gitea
	URL  string // as in a browser; "" for the usual GitHub
	Bot  string // the login that a GitHub app's token comments as
}

func (a *App) connect(ctx context.Context, to Forge) (_ forge.Site, token string, err error) {
	if to.Kind != forge.GitHub && to.Kind != forge.Gitea {
		return nil, "", errors.New("--forge takes github or gitea; for GitLab, write the report with `--output gitlab=FILE`")
	}
	if to.Kind == forge.Gitea || to.URL != "" {
		if to.URL, err = config.ForgeAddress(to.URL); err != nil {
			return nil, "", fmt.Errorf("--url %w", err)
		}
	}
	if to.Kind == forge.Gitea {
		site, err := forge.ConnectGitea(to.URL, forge.GiteaToken())
		return site, forge.GiteaToken(), err
	}
	client, err := forge.ConnectTo(ctx, a.Config().Scope(policy.Operator()), to.URL)
	if err != nil {
		return nil, "", err
	}
	return client.Site(to.Bot), client.Token, nil
}

// PostReview puts a report on a pull request. It needs no state, and runs nothing of the repository's.
func (a *App) PostReview(ctx context.Context, to Forge, req publish.Request) (publish.Posted, error) {
	site, _, err := a.connect(ctx, to)
	if err != nil {
		return publish.Posted{}, err
	}
	return publish.Patiently(ctx, site, req)
}

// ServeReviews reviews the pull requests that webhooks announce on l, until ctx ends. The App's purpose must be ServeReviews.
func (a *App) ServeReviews(ctx context.Context, l net.Listener, bot string, log *slog.Logger) error {
	cfg := a.Config()
	opened, err := a.open(ctx)
	if err != nil {
		return err
	}
	site, token, err := a.connect(ctx, Forge{cfg.Review.Forge, cfg.Review.URL, bot})
	if err != nil {
		return err
	}
	pulls, err := clones.NewPulls(cfg.Scope(policy.Operator()), cfg.Review.URL, token, cfg.Review.Dir)
	if err != nil {
		return err
	}
	bots, err := service.Open(ctx, service.Options{Settings: cfg.Review, DB: opened.db, Site: site, Clones: pulls, Log: log, Review: a.reviewPull})
	if err != nil {
		return err
	}
	defer bots.Close()
	defer a.keepCollecting(ctx)()
	return bots.Serve(ctx, l, cfg.HTTP)
}

func (a *App) reviewPull(ctx context.Context, job service.Job) (*reviewbot.Report, error) {
	c, err := a.Begin(ctx, policy.Operator())
	if err != nil {
		return nil, err
	}
	req := reviewbot.Request{
		Dir: job.Dir, Base: job.Base, Accept: job.Accept,
		FailOn: job.Repo.FailOn, NoModel: job.Repo.NoModel, Fix: job.Repo.Fix, Attempts: 1, Strength: c.StrengthTime(job.Repo.Strength, 0),
	}
	for _, command := range job.Repo.Checks {
		req.Checks = append(req.Checks, reviewbot.Command{Text: command, Argv: check.ArgvOf(command)})
	}
	report, err := c.Review(ctx, req)
	if err != nil {
		return nil, err
	}
	for _, id := range report.Staged() { // the clone will hold another pull request
		if _, err := c.changes.Discard(ctx, c.Scope, id); err != nil {
			slog.Warn("a review's change stays staged", "cause", err)
		}
	}
	return report, nil
}
