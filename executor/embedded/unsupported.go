//go:build !(linux && cgo)

package embedded

import (
	"context"
	"errors"
	"os"

	"understudy/executor"
)

// Init does nothing in a build without this back end.
func Init() {}

// Executor refuses every container.
type Executor struct{}

// New returns the back end.
func New(Options) *Executor { return &Executor{} }

// Start implements executor.Executor.
func (*Executor) Start(context.Context, executor.Spec) (executor.Container, error) {
	return nil, errors.New("this build cannot start containers; build understudy on Linux with a C compiler (CGO_ENABLED=1)")
}

// Expect implements executor.Executor.
func (*Executor) Expect(executor.Spec) {}

// Close implements executor.Executor.
func (*Executor) Close() error { return nil }

// Seal does nothing in a build without this back end.
func Seal() {}

// Binary returns the file that this process was started from.
func Binary() string {
	path, _ := os.Executable()
	return path
}
