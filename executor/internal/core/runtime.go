// Package core is all of a back end but the way in which it starts a process:
// the plan of a container, its layers, setup steps, spares, and its changes.
package core

import (
	"context"
	"errors"

	"github.com/opencontainers/runtime-spec/specs-go"

	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/gpu"
	"understudy/policy"
)

// Runtime starts a guest in a container.
type Runtime interface {
	// Site says where a container for scope would run now.
	Site(ctx context.Context, scope *policy.Scope) (Site, error)
	// Launch returns once the guest has answered. If it fails, Remove follows.
	// One that learns what its image holds only from a container fails with executor.ErrOtherImage, and its next Site knows that.
	Launch(ctx context.Context, b Blueprint) (Process, error)
	// Remove removes what was launched in a scratch folder, by this server or a dead one.
	// p is nil unless this server has the process, which it has killed.
	Remove(ctx context.Context, s Scratch, p Process) error
}

// Site is where containers run.
type Site struct {
	Backend string
	Image   *host.Image // nil: the host's own programs
	Remote  bool        // no disk is shared, so Image is set and every folder is copied
	// Far is set on a remote site that keeps nothing between containers, and on which each word costs.
	// Files go there compressed, and ahead of need to a container that waits.
	Far bool
	// Volatile is set if the server can remove the files that the mounter of an overlay leaves.
	Volatile bool
}

// Blueprint is one container to launch.
type Blueprint struct {
	Site
	Scratch Scratch
	User    host.User
	Limits  policy.Limits
	View    *host.View
	Loan    gpu.Loan      // its mounts are among Mounts
	Guest   guest.Options // the runtime adds Guest and Explain

	// On a shared disk, Scratch.Rootfs holds the View's files and links, and a folder for each mount.
	// The mounts come each after those above it. An overlay names its layers from Scratch.Rootfs.
	Mounts []specs.Mount
	Masked []string

	Copied  []string // on a remote site, the folders that must exist, empty and the user's own
	DenyKey string   // there too: a copy that was made under another may hold what is now denied
}

// Process is a running container.
type Process interface {
	Guest() *guest.Client
	Unenforced() []policy.Limit
	// Kill returns nil only once every process in the container is dead.
	Kill() error
}

// OOMCounter is a Process whose cgroup the server can read.
type OOMCounter interface {
	OOMKills() uint64
}

// Layered is a Process with a writable layer that the server cannot read.
type Layered interface {
	LayerBytes() int64
	// Loaded is called on a remote site when the copy is complete, and no command has run yet.
	Loaded(ctx context.Context, sentBytes int64) error
}

// Vouched is a Process whose isolation rests on something that may have changed since it was launched.
type Vouched interface {
	// Vouch is called before a container is put to use.
	Vouch(ctx context.Context) error
}

// IndexPath is where a remote guest notes what it was sent. The user must own its folder.
const IndexPath = "/.understudy/copy/index"

// ErrOverlay marks a failure to launch that a copy may get around.
var ErrOverlay = errors.New("the kernel refused an overlay")
