package executor

import (
	"context"
	"io"

	"understudy/internal/sys/pty"
)

// Lasting is the Container of a Spec with Lasting set. It differs from the others so:
//
//   - It has the roots, and the other folders that may hold secrets, as they were at its start.
//     An entry's Old in its Diff is that version, and no entry has a Conflict with the host.
//   - Its calls may overlap.
//   - Run returns when its own process ends, and what that started lives on. If ctx ends, Run ends only its own processes.
//   - Changes pauses the processes, and the container goes on.
type Lasting interface {
	Container

	// Dial connects to a port on the container's loopback.
	Dial(ctx context.Context, port int) (Conn, error)
	// EndAll returns once no command's process is left.
	EndAll(ctx context.Context) error
	// SaveHome writes an archive of what commands have put in the home folder, but for caches, unless that is past a limit. LoadHome takes one.
	SaveHome(ctx context.Context, to io.Writer, limit int64) error
	LoadHome(ctx context.Context, from io.Reader) error

	// Remains names what it leaves on this machine if it is abandoned, or its server dies. If that is "", its work goes with it.
	Remains() string
	// Abandon is Close, but that it leaves the remains.
	Abandon() error
}

// Conn is a TCP connection into a container.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Differ is whatever can say what a container wrote.
type Differ interface {
	Changes(ctx context.Context, opts DiffOptions) (*Diff, error)
}

// Remains is what a Lasting container has left.
type Remains interface {
	Differ
	// Written lists the paths in the roots that were written, whether or not a Diff would hold them.
	Written() []string
	// Drop lets it be removed.
	Drop() error
}

// Terminal has a command run in a pseudo-terminal, all of whose output goes to Stdout.
type Terminal struct {
	Size    pty.Size
	Resized <-chan pty.Size
}
