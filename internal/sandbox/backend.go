package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"understudy/executor"
	"understudy/executor/docker"
	"understudy/executor/embedded"
	"understudy/internal/config"
)

// NewBackend returns the executor that the config chooses. Its user's main must call embedded.Init.
func NewBackend(box config.Sandbox, scratchDir string) executor.Executor {
	opts := executor.Options{ScratchDir: scratchDir, Prestart: box.Prestart}
	if box.Staging != "auto" {
		opts.Staging = executor.Staging(box.Staging)
	}
	onEngine := docker.New(docker.Options{Options: opts, Image: box.Image, Runtime: box.Runtime})
	switch {
	case box.Backend == "embedded":
		return embedded.New(opts)
	case box.Backend == "docker" || box.Image != "" || box.Runtime != "":
		return onEngine
	}
	return &fallback{first: embedded.New(opts), second: onEngine}
}

// fallback uses its second back end where the first is unavailable, and keeps to it once it has served.
type fallback struct {
	first, second executor.Executor
	settled       atomic.Bool
}

func (f *fallback) Start(ctx context.Context, spec executor.Spec) (executor.Container, error) {
	if f.settled.Load() {
		return f.second.Start(ctx, spec)
	}
	c, firstErr := f.first.Start(ctx, spec)
	if !errors.Is(firstErr, executor.ErrUnavailable) {
		return c, firstErr
	}
	c, err := f.second.Start(ctx, spec)
	if errors.Is(err, executor.ErrUnavailable) {
		return nil, fmt.Errorf("%w. Docker would also do, but%s", firstErr, strings.TrimPrefix(err.Error(), executor.ErrUnavailable.Error()+":"))
	}
	if _, ran := errors.AsType[*executor.SetupError](err); ran || err == nil {
		f.settled.Store(true)
	}
	return c, err
}

func (f *fallback) Expect(spec executor.Spec) {
	if f.settled.Load() {
		f.second.Expect(spec)
	} else {
		f.first.Expect(spec)
	}
}

func (f *fallback) Close() error { return errors.Join(f.first.Close(), f.second.Close()) }
