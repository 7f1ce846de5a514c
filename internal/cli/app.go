package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"understudy/executor/embedded"
	"understudy/gpu"
	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	"understudy/internal/agent/workercli"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model/manage"
	"understudy/internal/project/clones"
	"understudy/internal/project/testrun"
	"understudy/internal/reading"
	"understudy/internal/reading/draft"
	"understudy/internal/routing"
	"understudy/internal/routing/outcomes"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/internal/state/job"
	"understudy/internal/state/output"
	"understudy/internal/state/usage"
	"understudy/mcp"
	"understudy/policy"
)

// app is one run of the program: its global flags, its streams, and the parts that open wires up.
type app struct {
	configFile  string
	json        bool
	serving     bool // more calls will follow
	overHTTP    bool
	madeToken   bool // the environment gives none
	configuring bool
	out, err    *screen

	db       *state.DB
	settings *config.Live
	scope    *policy.Scope
	changes  *change.Store
	outputs  *output.Store
	runs     *agent.Log
	sandbox  *sandbox.Sandbox
	agent    *agent.Agent
	jobs     *job.Store
	dynamic  *customtool.Registry
	worker   *workercli.Worker
	reader   *reading.Reader
	usage    *usage.Ledger
	library  *manage.Library
	tester   *testrun.Tester
	clones   *clones.Clones
	quality  *outcomes.Ledger
	router   *routing.Router
}

func (a *app) open(ctx context.Context) error {
	load := config.Load
	if a.overHTTP {
		load = config.LoadForHTTP
	} else if a.configuring {
		load = config.LoadOrNew
	}
	cfg, err := load(a.configFile)
	if err != nil {
		return err
	}
	cfg.Binary = embedded.Binary()
	db, err := state.Open(ctx, cfg.StateDir)
	if err != nil {
		return err
	}
	if a.overHTTP && cfg.HTTP.Token == "" && !cfg.HTTP.Public {
		if cfg.HTTP.Token, err = db.Token(ctx); err != nil {
			return errors.Join(err, db.Close())
		}
		a.madeToken = true
	}
	a.db = db
	a.settings, a.scope = config.NewLive(cfg), cfg.Scope(nil)
	a.library = manage.New(a.settings, a.db, gpu.Host{})
	cfg.Advisor = a.library
	a.changes = change.NewStore(a.db, cfg.Limits.StageTTL.Duration())
	a.outputs = output.NewStore(a.db, int64(cfg.Limits.MaxReadBytes))
	a.runs = agent.NewLog(a.db)
	box := cfg.Sandbox
	if !a.serving {
		box.Prestart = 0
	}
	a.sandbox = sandbox.New(sandbox.NewBackend(box, a.db.Path(state.Containers)), a.settings, a.changes, a.outputs)
	a.jobs, a.dynamic = job.NewStore(a.db), customtool.NewRegistry(a.settings, a.db, agent.ToolNames)
	a.agent = agent.New(a.settings, a.sandbox, a.changes, a.runs, a.dynamic)
	a.quality = outcomes.NewLedger(a.db)
	a.agent.Outcomes = a.quality
	a.router = routing.New(a.settings, a.db, a.quality)
	cfg.Purse = a.router
	a.worker = workercli.New(a.sandbox, a.agent)
	a.reader, a.usage = reading.New(a.settings, a.sandbox, a.db), usage.NewLedger(a.db)
	a.tester = testrun.New(a.outputs, a.db)
	a.warn(cfg.Warnings)
	return a.changes.Recover(ctx)
}

func (a *app) server() *mcp.Server {
	return mcp.New(mcp.Options{
		Version: version(), Settings: a.settings, Agent: a.agent, Sandbox: a.sandbox, Changes: a.changes, Outputs: a.outputs,
		Jobs: a.jobs, Dynamic: a.dynamic, Worker: a.worker, Reader: a.reader, Drafter: draft.New(a.sandbox, a.reader), Usage: a.usage, Library: a.library,
		Tester: a.tester, Clones: a.clones, Quality: a.quality, Router: a.router,
	})
}

func (a *app) close() {
	if a.db == nil {
		return
	}
	if err := errors.Join(a.sandbox.Close(), a.usage.Flush(), a.collect(context.Background()), a.db.Close()); err != nil {
		slog.Warn("the state was not tidied", "cause", err)
	}
}

func (a *app) retention() state.Retention {
	limits := a.settings.Now().Limits
	return state.Retention{TTL: limits.WorkLife(), MaxBytes: int64(limits.MaxStateBytes)}
}

func (a *app) collect(ctx context.Context) error {
	return a.db.Collect(ctx, a.retention(), a.changes, a.outputs, a.runs, a.jobs, a.reader, a.tester)
}

// keepCollecting serves a process that may run for months. stop returns once no collection is under way.
func (a *app) keepCollecting(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(a.retention().Every()):
			}
			if err := a.collect(context.WithoutCancel(ctx)); err != nil {
				slog.Warn("the state was not tidied", "cause", err)
			}
		}
	})
	return func() {
		cancel()
		work.Wait()
	}
}

// here returns the working directory if it is in a root, or else "", which is the first root.
func (a *app) here() string {
	cwd, err := os.Getwd()
	if err != nil {
		return ""
	}
	if dir, err := a.scope.Resolve(cwd); err == nil {
		return dir
	}
	return ""
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.err.printf("%s %s\n", styled{yellow, "warning:"}, warning)
	}
}

// show prints a result as JSON if that was asked for, and else calls forPeople.
func (a *app) show(result any, forPeople func()) error {
	if !a.json {
		forPeople()
		return a.out.failure
	}
	data, err := output.Marshal(result)
	if err != nil {
		return err
	}
	return a.out.json(data)
}
