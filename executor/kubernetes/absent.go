//go:build !kubernetes

package kubernetes

import (
	"context"
	"fmt"

	"understudy/executor"
)

// New returns a back end that says how to get the real one.
func New(Options) executor.Executor { return absent{} }

type absent struct{}

func (absent) Start(context.Context, executor.Spec) (executor.Container, error) {
	return nil, fmt.Errorf("%w: this build has no Kubernetes back end; install a package, or build with `make install TAGS=kubernetes`", executor.ErrUnavailable)
}

func (absent) Expect(executor.Spec) {}
func (absent) Close() error         { return nil }
