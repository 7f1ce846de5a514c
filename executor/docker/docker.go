// Package docker is the back end on a Docker or Podman engine. Where the engine
// shares this machine's disk, the roots are overlays; anywhere else they are copied.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/containerd/errdefs"
	"golang.org/x/sync/semaphore"

	"understudy/executor"
	"understudy/executor/engine"
	"understudy/executor/internal/core"
	"understudy/executor/internal/guest"
	"understudy/executor/internal/host"
	"understudy/images"
	"understudy/policy"
)

// Options configures the back end. The engine is the one that the docker CLI would use.
type Options struct {
	executor.Options
	// Image supplies the programs. If it is empty, the host's are shown or, on a
	// remote engine, those of the base image. No image is ever pulled.
	Image string
	// Runtime names an OCI runtime that the engine knows, such as runsc.
	Runtime string
}

// Init must be the first thing that main, or TestMain, does. A container's
// first process is this same executable, and there Init does not return.
func Init() { guest.Init() }

// New returns the back end. It does no work until a container is started or expected.
func New(opts Options) executor.Executor {
	r := &runtime{opts: opts, deriving: semaphore.NewWeighted(1)}
	return backend{core.New(r, opts.Options), r}
}

type backend struct {
	*core.Executor
	runtime *runtime
}

func (b backend) Close() error {
	err := b.Executor.Close()
	if b.runtime.engine != nil {
		err = errors.Join(err, b.runtime.engine.Close())
	}
	return err
}

type runtime struct {
	opts Options

	connecting sync.Mutex
	// These are set by the first Site that succeeds, which comes before any other call.
	engine *engine.Engine
	shared bool
	guest  *guestFiles

	deriving *semaphore.Weighted
}

func (r *runtime) connect(ctx context.Context, scope *policy.Scope) error {
	r.connecting.Lock()
	defer r.connecting.Unlock()
	if r.engine != nil {
		return nil
	}
	e, err := engine.Connect(ctx, scope)
	if err != nil {
		return err
	}
	if _, known := e.About.Runtimes[r.opts.Runtime]; !known && r.opts.Runtime != "" {
		err = fmt.Errorf("the engine at %s has no runtime %q, only %v; register it in the engine's daemon.json, or change sandbox.runtime",
			e.Host, r.opts.Runtime, slices.Sorted(maps.Keys(e.About.Runtimes)))
	} else {
		r.guest, err = findGuest(e.Version.Arch, scope)
	}
	if err != nil {
		return errors.Join(err, e.Close())
	}
	if r.engine, r.shared = e, e.SharesDisk(); !r.shared { // copies of projects are not to linger
		_, _ = e.PruneLayers(ctx, layerLife)
	}
	return nil
}

func (r *runtime) Site(ctx context.Context, scope *policy.Scope) (site core.Site, err error) {
	if err = r.connect(ctx, scope); err == nil {
		site = core.Site{Backend: "docker", Remote: !r.shared, Volatile: os.Geteuid() == 0 || r.engine.Has("rootless")}
		if r.opts.Image != "" || site.Remote {
			site.Image, err = r.findImage(ctx, cmp.Or(r.opts.Image, images.All()[0].Tag()))
		}
	}
	if err != nil {
		return site, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", executor.ErrUnavailable, err))
	}
	return site, nil
}

func (r *runtime) findImage(ctx context.Context, name string) (*host.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	found, err := r.engine.ImageInspect(ctx, name)
	switch own, isOwn := images.Find(name); {
	case errdefs.IsNotFound(err) && isOwn && name == own.Tag():
		return nil, fmt.Errorf("the engine at %s has no image %s; run `understudy images build %s`, or name another in sandbox.image", r.engine.Host, name, own.Name)
	case errdefs.IsNotFound(err) && isOwn:
		return nil, fmt.Errorf("the engine at %s has no image %s; for understudy's own, set sandbox.image to %s", r.engine.Host, name, own.Tag())
	case errdefs.IsNotFound(err):
		return nil, fmt.Errorf("the engine at %s has no image %s, and understudy pulls none; run `docker pull %[2]s`, or change sandbox.image", r.engine.Host, name)
	case err != nil:
		return nil, r.engine.Explain(fmt.Errorf("sandbox.image: %w", err))
	}
	image := &host.Image{Name: name, ID: found.ID}
	if found.Config != nil {
		image.Env, image.Volumes = found.Config.Env, slices.Sorted(maps.Keys(found.Config.Volumes))
	}
	return image, nil
}
