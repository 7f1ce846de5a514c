package backends

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"understudy/executor"
)

// fallback uses its second back end where the first is unavailable, and keeps to it once it has served.
type fallback struct {
	first, second executor.Executor
	secondTitle   string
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
		why := strings.TrimPrefix(err.Error(), executor.ErrUnavailable.Error()+": ")
		return nil, fmt.Errorf("%w. %s would also do, but %s", firstErr, f.secondTitle, why)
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
