// Package embedded is the back end that needs no daemon and no image: runc's
// libcontainer, linked in, over the host's own system folders. It works as root
// and, through a user namespace, as an ordinary user.
package embedded

import (
	"understudy/executor"
	"understudy/executor/internal/core"
)

// New returns the back end. It does no work until a container is started or expected.
func New(opts executor.Options) executor.Executor { return core.New(runtime{}, opts) }

type runtime struct{}
