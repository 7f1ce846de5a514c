package app

import (
	"context"
	"errors"

	"understudy/gpu"
	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	"understudy/internal/agent/workercli"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/forge/issue"
	"understudy/internal/model"
	"understudy/internal/model/manage"
	"understudy/internal/project/check"
	"understudy/internal/project/testrun"
	"understudy/internal/reading"
	"understudy/internal/reading/draft"
	"understudy/internal/routing"
	"understudy/internal/routing/outcomes"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lasting"
	"understudy/internal/state"
	"understudy/internal/state/drafts"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
	"understudy/internal/state/usage"
)

// parts is every long-lived part of the product, wired together. Making one costs nothing until it is used.
type parts struct {
	settings  *config.Live
	providers model.Providers

	db       *state.DB
	changes  *change.Store
	outputs  *output.Store
	jobs     *job.Store
	usage    *usage.Ledger
	runs     *agent.Log
	drafts   *drafts.Store
	outcomes *outcomes.Ledger

	sandbox     *sandbox.Sandbox
	sandboxes   *lasting.Sandboxes
	checker     *check.Checker
	tester      *testrun.Tester
	customTools *customtool.Registry
	agent       *agent.Agent
	worker      *workercli.Worker
	reader      *reading.Reader
	drafter     *draft.Drafter
	library     *manage.Library
	router      *routing.Router
	issues      issue.Tracker
}

// openParts opens the state, and finishes or takes back any commit that a crash cut short. It also stages the work of a sandbox that one ended.
func openParts(ctx context.Context, settings *config.Live, purpose Purpose) (*parts, error) {
	cfg := settings.Now()
	db, err := state.Open(ctx, cfg.StateDir)
	if err != nil {
		return nil, err
	}
	p := &parts{
		settings: settings,
		db:       db,
		changes:  change.NewStore(db, cfg.Limits.StageTTL.Duration()),
		outputs:  output.NewStore(db, int64(cfg.Limits.MaxReadBytes)),
		jobs:     job.NewStore(db),
		usage:    usage.NewLedger(db),
		runs:     agent.NewLog(db),
		drafts:   drafts.NewStore(db),
		outcomes: outcomes.NewLedger(db),
		library:  manage.New(settings, db, gpu.Host{}),
	}
	if err := p.changes.Recover(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	p.router = routing.New(settings, db, p.outcomes, p.library)
	p.providers = model.Providers{Settings: settings, Advisor: p.library, Purse: p.router}

	containers := sandbox.Containers{ScratchDir: db.Path(state.Containers), Spares: purpose.serves(), Busy: purpose == ServeReviews}
	p.sandbox = sandbox.New(containers, settings, p.changes, p.outputs)
	p.sandboxes = lasting.New(p.sandbox, p.changes, p.outputs, db)
	if err := p.sandboxes.Recover(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	p.checker = check.New(p.sandbox, p.changes)
	p.tester = testrun.New(p.outputs, db)

	p.customTools = customtool.NewRegistry(settings, db, agent.ToolNames)
	p.agent = p.newAgent()
	p.agent.Outcomes = p.outcomes
	p.worker = workercli.New(p.providers, p.sandbox, p.agent)
	p.reader = reading.New(p.providers, p.sandbox, db)
	p.drafter = draft.New(p.sandbox, p.reader)
	return p, nil
}

// newAgent returns an agent whose checks leave no outcomes.
func (p *parts) newAgent() *agent.Agent {
	return agent.New(p.providers, p.sandbox, p.changes, p.runs, p.customTools)
}

// close takes each step though an earlier one failed, since none depends on another.
func (p *parts) close() error {
	ctx := context.Background()
	return errors.Join(p.sandboxes.CloseAll(ctx, "", "its server ended"), p.sandbox.Close(), p.usage.Flush(), p.collect(ctx), p.db.Close())
}

func retentionOf(cfg *config.Config) state.Retention {
	limits := cfg.Limits
	return state.Retention{TTL: limits.WorkLife(), MaxBytes: int64(limits.MaxStateBytes)}
}

// collect drops from the state what has expired.
func (p *parts) collect(ctx context.Context) error {
	if p.db.IsGone() {
		return nil
	}
	return p.db.Collect(ctx, retentionOf(p.settings.Now()), p.changes, p.outputs, p.runs, p.drafts, p.jobs, p.reader, p.tester)
}
