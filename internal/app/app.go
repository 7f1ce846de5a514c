// Package app is understudy without a front end: it opens the config and the state, wires the parts
// together, and holds one method for each thing that a caller can ask for. The MCP server and the
// command line translate to and from those methods, and decide nothing.
//
// A front end opens one App, and makes a Call for each request:
//
//	a, err := app.Open(ctx, app.Options{})
//	defer a.Close()
//	call, err := a.Begin(ctx, policy.Person())
//	committed, err := call.Commit(ctx, change.CommitRequest{ID: id})
//
// A server uses Do in place of Begin, which queues slow work and lets it go on as a job.
//
// Errors that a front end must tell apart have a fault.Kind. The next step after an error or a staged
// change is worded with the advice.Words that the front end has put in the context.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"

	"understudy/executor/embedded"
	"understudy/internal/config"
	"understudy/internal/project/clones"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
)

// Purpose is what a process is run for.
type Purpose int

// The purposes.
const (
	OneCommand Purpose = iota
	Configure          // the config file that is named need not exist yet
	ServeStdio
	ServeHTTP
	ServeReviews
)

// serves reports whether MCP clients call, for whom containers are started ahead.
func (p Purpose) serves() bool { return p == ServeStdio || p == ServeHTTP }

// Options says how to open an App.
type Options struct {
	ConfigFile string // "" for the usual places
	Purpose    Purpose
}

// App is safe for concurrent use.
type App struct {
	purpose   Purpose
	settings  *config.Live
	madeToken bool
	clones    *clones.Clones // set by Serve, in remote mode only
	queue     *queue
	running   sync.RWMutex // each piece of Work holds it for reading

	opening sync.Mutex
	parts   *parts   // nil until something needs the state
	retired []*parts // those of a state that is gone; work may still hold them
	workDir workDir
}

// Open loads the config. The state is opened when a call first needs it, or at once for a server.
func Open(ctx context.Context, o Options) (*App, error) {
	cfg, err := loadConfig(o)
	if err != nil {
		return nil, err
	}
	cfg.Binary = embedded.Binary()
	a := &App{purpose: o.Purpose, settings: config.NewLive(cfg), queue: queueFor(o.Purpose, cfg), workDir: newWorkDir()}
	if !o.Purpose.serves() && o.Purpose != ServeReviews {
		return a, nil
	}
	if err := a.openToServe(ctx, cfg); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func loadConfig(o Options) (*config.Config, error) {
	switch o.Purpose {
	case ServeHTTP:
		return config.LoadForHTTP(o.ConfigFile)
	case ServeReviews:
		return config.LoadForReviews(o.ConfigFile)
	case Configure:
		return config.LoadOrNew(o.ConfigFile)
	default:
		return config.Load(o.ConfigFile)
	}
}

// Config returns the settings in force.
func (a *App) Config() *config.Config { return a.settings.Now() }

// open returns the parts, and makes them if this is the first time, or the state has since been deleted or repaired.
func (a *App) open(ctx context.Context) (*parts, error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	a.workDir.follow()
	switch {
	case a.parts == nil:
	case !a.parts.db.IsGone():
		return a.parts, nil
	case a.purpose == ServeReviews, a.Config().IsRemote(): // their queue and their clones were there
		return nil, fault.Unavailable.Errorf("the state in %s was deleted or replaced; restart the server", a.Config().StateDir)
	default:
		slog.Warn("the state was deleted or replaced, and is opened anew", "folder", a.Config().StateDir)
		_ = a.parts.sandboxes.CloseAll(ctx, "", "its state was replaced") // they cannot stage there, so the new parts do that
		a.retired, a.parts = append(a.retired, a.parts), nil
	}
	opened, err := openParts(ctx, a.settings, a.purpose)
	if err != nil {
		return nil, err
	}
	a.parts = opened
	return opened, nil
}

// Close removes the containers and tidies the state, if any of that was opened. No call may be running.
func (a *App) Close() (err error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	for _, old := range a.retired {
		_ = old.close() // with its state gone, most of that fails
	}
	if a.parts != nil {
		err = a.parts.close()
	}
	a.parts, a.retired = nil, nil
	return err
}

// CheckState says why no call can be answered, if that is so.
func (a *App) CheckState(ctx context.Context) error {
	_, err := a.open(ctx)
	return err
}

// WithWaits returns a context whose calls tell when they wait for another process's lock.
func WithWaits(ctx context.Context, tell func(string)) context.Context {
	return state.WithWaits(ctx, tell)
}

// WhileNothingIsHeld calls pause as soon as no other process would have to wait for this one.
func WhileNothingIsHeld(pause func()) { state.WhileNothingIsHeld(pause) }

// Version returns the version that the build was stamped with.
func Version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(stamped, "(devel)")
}
