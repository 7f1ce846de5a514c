//go:build kubernetes

package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"understudy/executor"
	"understudy/executor/internal/core"
	"understudy/executor/internal/host"
	"understudy/policy"
)

// New returns the back end. It does no work until a container is started or expected.
func New(opts Options) executor.Executor {
	r := &runtime{opts: opts}
	r.image.Store(&host.Image{Name: opts.Image})
	return backend{core.New(r, opts.Options), r}
}

type backend struct {
	*core.Executor
	runtime *runtime
}

func (b backend) Start(ctx context.Context, spec executor.Spec) (executor.Container, error) {
	if spec.Lasting {
		return nil, fmt.Errorf("%w: a pod may be evicted at any time, with all the work in it, so Kubernetes keeps no shell, agent or sandbox open; "+
			"set sandbox.backend to auto for this", executor.ErrUnavailable)
	}
	return b.Executor.Start(ctx, spec)
}

func (b backend) Close() error {
	err := b.Executor.Close()
	if c := b.runtime.cluster; c != nil {
		err = errors.Join(err, c.close())
	}
	return err
}

// Facts implements executor.Examiner.
func (b backend) Facts() []executor.Fact {
	c := b.runtime.cluster
	return []executor.Fact{
		{Area: "rights", Detail: fmt.Sprintf("all that it needs, in the namespace %s at %s", c.api.namespace, c.api.config.Host)},
		{Area: "image", Detail: fmt.Sprintf("%s has a shell, and is %s", c.opts.Image, b.runtime.image.Load().ID)},
		{Area: "isolation", Detail: "a NetworkPolicy lets nothing out, and a pod could not reach one that could reach it"},
	}
}

type runtime struct {
	opts  Options
	image atomic.Pointer[host.Image] // as the latest pod had it

	connecting sync.Mutex
	cluster    *cluster // set by the first Site that succeeds, which comes before any other call
}

func unavailable(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", executor.ErrUnavailable, err))
}

func (r *runtime) connect(ctx context.Context, scope *policy.Scope) error {
	if err := checkOutsideProject(kubeconfigs(r.opts.Cluster), scope); err != nil { // before any plugin that it names is run
		return err
	}
	r.connecting.Lock()
	defer r.connecting.Unlock()
	if r.cluster != nil {
		return nil
	}
	api, err := connect(r.opts.Cluster, scope)
	if err != nil {
		return err
	}
	if err := api.checkRights(ctx); err != nil {
		return err
	}
	r.cluster = newCluster(api, r.opts, scope)
	return nil
}

func (r *runtime) Site(ctx context.Context, scope *policy.Scope) (core.Site, error) {
	err := r.connect(ctx, scope)
	if err == nil {
		err = checkOutsideProject(r.cluster.credentials(), scope)
	}
	if err != nil {
		return core.Site{}, unavailable(ctx, err)
	}
	return core.Site{Backend: Name, Image: r.image.Load(), Remote: true, Far: true}, nil
}

func (r *runtime) Launch(ctx context.Context, b core.Blueprint) (core.Process, error) {
	s, err := shapeOf(b)
	if err = cmp.Or(err, checkOutsideMounts(r.cluster.credentials(), b.View.Dirs)); err != nil {
		return nil, unavailable(ctx, err)
	}
	p, err := r.cluster.pool.take(ctx, s, b.Image.ID)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	if p.image.ID != b.Image.ID {
		r.image.Store(&p.image)
		r.cluster.pool.giveBack(s, p)
		return nil, executor.ErrOtherImage
	}
	running, err := begin(ctx, p, s, b)
	if err != nil {
		return nil, errors.Join(unavailable(ctx, err), p.remove())
	}
	return running, nil
}

// Remove leaves the pods of a dead server to its lease.
func (r *runtime) Remove(_ context.Context, _ core.Scratch, launched core.Process) error {
	if running, ok := launched.(*process); ok {
		return running.pod.remove()
	}
	return nil
}
