//go:build !(linux && cgo)

package embedded

import (
	"context"
	"fmt"
	"os"

	"understudy/executor"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/policy"
)

// Init must be the first thing that main does. In a container's first process it does not return.
func Init() { guest.Init() }

var errUnsupported = fmt.Errorf("%w: this build has no embedded back end, which takes Linux and a C compiler (CGO_ENABLED=1)", executor.ErrUnavailable)

func (runtime) Site(context.Context, *policy.Scope) (core.Site, error) {
	return core.Site{}, errUnsupported
}

func (runtime) Launch(context.Context, core.Blueprint) (core.Process, error) {
	return nil, errUnsupported
}

func (runtime) Remove(context.Context, core.Scratch, core.Process) error { return errUnsupported }

// Seal does nothing in a build without this back end.
func Seal() {}

// Binary returns the file that this process was started from.
func Binary() string {
	path, _ := os.Executable()
	return path
}
