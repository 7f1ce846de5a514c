package core

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"understudy/executor"
	"understudy/executor/internal/history"
	"understudy/executor/internal/layer"
	"understudy/internal/sys/bounded"
)

// Executor implements executor.Executor on a Runtime.
type Executor struct {
	runtime Runtime
	opts    executor.Options
	scanner layer.Scanner
	copier  history.Copier
	swept   sync.Map // when each scratch folder was last cleared of leftovers
	refused sync.Map // the roots that could not be a layer
	spares  spares
	loans   loans
}

// New does no work until a container is started or expected.
func New(runtime Runtime, opts executor.Options) *Executor {
	return &Executor{runtime: runtime, opts: opts}
}

// Start implements executor.Executor.
func (e *Executor) Start(ctx context.Context, spec executor.Spec) (executor.Container, error) {
	c, err := onItsImage(func() (executor.Container, error) { return e.startInstalled(ctx, spec) })
	if errors.Is(err, ErrOverlay) && e.opts.Staging == "" {
		e.refused.Store(rootsKey(spec), true)
		if c, retryErr := e.startInstalled(ctx, spec); !errors.Is(retryErr, ErrOverlay) {
			return c, retryErr
		}
		e.refused.Delete(rootsKey(spec))
	}
	return c, err
}

// onItsImage starts again while the plan was made for another image than the container has.
func onItsImage[C any](start func() (C, error)) (c C, err error) {
	const maxTries = 6
	for range maxTries {
		if c, err = start(); !errors.Is(err, executor.ErrOtherImage) {
			break
		}
	}
	return c, err
}

func (e *Executor) startInstalled(ctx context.Context, spec executor.Spec) (executor.Container, error) {
	p, err := e.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	installed, notes, err := e.install(ctx, spec, p)
	if err == nil && len(notes) > 0 { // that took a while
		p, err = e.planAgain(ctx, spec, p.site)
	}
	if err != nil {
		return nil, err
	}
	p.installed, p.warnings = installed, append(p.warnings, notes...)
	if spec.Lasting {
		return e.startLasting(ctx, spec, p)
	}
	c, err := e.start(ctx, p)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// start drops any cache that it finds damaged, and goes on without that.
func (e *Executor) start(ctx context.Context, p plan) (c *container, err error) {
	p.showCaches()
	if !p.lasting {
		c = e.spares.take(p.layout)
	}
	planned := p
	if c == nil {
		c, err = e.boot(ctx, &p)
	} else if p.site.Far {
		if err = c.adopt(p.layout); err != nil {
			err = errors.Join(err, c.Close())
		}
	}
	if damaged, ok := errors.AsType[damagedError](err); ok {
		_ = p.caching.project.Drop(damaged.layers) // or else the next start finds it again
		p = planned
		p.caches = nil
		p.caching.filling = executor.FillsNone
		c, err = e.boot(ctx, &p)
	}
	if err != nil {
		return nil, err
	}
	if c.LacksRenames() && e.opts.Staging == "" {
		return nil, errors.Join(fmt.Errorf("%w in which folders can be renamed", ErrOverlay), c.Close())
	} else if c.LacksRenames() {
		p.warnings = append(p.warnings, "this runtime lets no folder of the project be renamed in an overlay; set sandbox.staging to auto")
	}
	if err := c.claim(ctx, p, &e.scanner.Watcher); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Expect implements executor.Executor.
func (e *Executor) Expect(spec executor.Spec) {
	e.spares.fill(e.opts.Prestart, func(ctx context.Context) *container {
		defer bounded.CatchPanic(nil)
		c, _ := onItsImage(func() (*container, error) { return e.startSpare(ctx, spec) })
		return c
	})
}

// startSpare returns nil if a setup step is yet to run.
func (e *Executor) startSpare(ctx context.Context, spec executor.Spec) (*container, error) {
	p, err := e.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	for _, step := range spec.Setup {
		in, found, err := p.findInstalled(spec, step)
		if err != nil || !found {
			return nil, err
		}
		p.installed = append(p.installed, in)
	}
	p.showCaches()
	c, err := e.boot(ctx, &p)
	if err != nil || !p.site.Far {
		return c, err
	}
	if err := c.load(ctx, p); err != nil { // its claim sends only what differs by then
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Waiting returns the containers that were started ahead of need, once no more are on their way. It is for tests.
func (e *Executor) Waiting() (waiting []executor.Container) {
	e.spares.work.Wait()
	e.spares.mu.Lock()
	defer e.spares.mu.Unlock()
	for _, c := range e.spares.waiting {
		waiting = append(waiting, c)
	}
	return waiting
}

// Sweep removes now what dead containers have left, wherever it has looked for that before. It is for tests.
func (e *Executor) Sweep(ctx context.Context) {
	for dir := range e.swept.Range {
		if parent := dir.(string); !strings.Contains(filepath.Base(parent), "kept") {
			sweep(ctx, e.runtime, parent)
		}
	}
}

// Close implements executor.Executor.
func (e *Executor) Close() error { return errors.Join(e.spares.close(), e.scanner.Watcher.Close()) }
