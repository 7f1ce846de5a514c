//go:build linux && cgo

package embedded

import (
	"context"
	"errors"
	"sync"

	"understudy/executor"
	"understudy/executor/internal/layer"
)

// Executor starts containers on this machine.
type Executor struct {
	opts    Options
	scanner layer.Scanner
	swept   sync.Map // the scratch folders that were cleared of dead servers' leftovers
	spares  spares
}

// New returns the back end. It does no work until a container is started or expected.
func New(opts Options) *Executor { return &Executor{opts: opts} }

// Start implements executor.Executor.
func (e *Executor) Start(ctx context.Context, spec executor.Spec) (executor.Container, error) {
	p, err := e.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	installed, notes, err := e.install(ctx, spec, p)
	if err == nil && len(notes) > 0 { // that took a while
		p, err = e.plan(ctx, spec)
	}
	if err != nil {
		return nil, err
	}
	p.installed, p.warnings = installed, append(p.warnings, notes...)
	c, err := e.start(ctx, p)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (e *Executor) start(ctx context.Context, p plan) (c *container, err error) {
	if c = e.spares.take(p.layout); c == nil {
		if c, err = boot(ctx, p.layout); err != nil {
			return nil, err
		}
	}
	if err := c.claim(p); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Expect implements executor.Executor.
func (e *Executor) Expect(spec executor.Spec) {
	e.spares.fill(e.opts.Prestart, func(ctx context.Context) (layout, bool) {
		p, err := e.plan(ctx, spec)
		for _, step := range spec.Setup {
			in, found, findErr := p.findInstalled(spec, step)
			if err != nil || findErr != nil || !found {
				return layout{}, false
			}
			p.installed = append(p.installed, in)
		}
		return p.layout, err == nil
	})
}

// Close implements executor.Executor.
func (e *Executor) Close() error { return e.spares.close() }
