//go:build kubernetes

package kubernetes

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// cluster is all that one server has in a namespace.
type cluster struct {
	api   *api
	opts  Options
	scope *policy.Scope // for finding the guest

	life context.Context // ends with close
	end  context.CancelFunc
	work sync.WaitGroup

	lease   *lease
	beacons *beacons
	pool    *pool

	processor atomic.Pointer[string] // of the first pod
}

func newCluster(api *api, opts Options, scope *policy.Scope) *cluster {
	c := &cluster{api: api, opts: opts, scope: scope}
	c.life, c.end = context.WithCancel(context.Background())
	c.lease, c.beacons, c.pool = newLease(c), &beacons{cluster: c}, &pool{cluster: c, queues: map[string]*queue{}}
	if opts.Busy {
		c.pool.size = opts.Prestart
	}
	return c
}

// beside runs work that close waits for.
func (c *cluster) beside(work func()) {
	c.work.Go(func() {
		defer bounded.CatchPanic(nil)
		work()
	})
}

func (c *cluster) close() error {
	c.end()
	c.pool.empty()
	c.work.Wait()
	return errors.Join(c.beacons.close(), c.lease.close())
}

// startIsolated returns a pod whose guest is ready to be dialled, and which has proved that it has no network.
func (c *cluster) startIsolated(s shape) (_ *pod, err error) {
	defer bounded.CatchPanic(&err)
	provedUnder, err := c.api.ensurePolicies(c.life)
	if err != nil {
		return nil, err
	}
	listening, err := c.beacons.get() // first, or pods that wait for it could take all the room
	if err != nil {
		return nil, err
	}
	p, err := c.makePod(c.onOneProcessor(s.pod(c.opts)))
	if err != nil {
		return nil, err
	}
	p.provedUnder = provedUnder
	if err = p.boot(); err == nil {
		err = p.proveIsolation(listening)
	}
	if err != nil {
		return nil, errors.Join(err, p.remove())
	}
	c.processor.CompareAndSwap(nil, &p.arch)
	return p, nil
}

// onOneProcessor sends a pod to a node like the first one's, so that results can be compared.
func (c *cluster) onOneProcessor(p *corev1.Pod) *corev1.Pod {
	if arch := c.processor.Load(); arch != nil {
		p.Spec.NodeSelector = labels.Merge(labels.Set{corev1.LabelArchStable: *arch}, p.Spec.NodeSelector)
	}
	return p
}

// proveIsolation starts the relay, which knocks at the beacon once that has reached it.
func (p *pod) proveIsolation(listening *beacon) error {
	if err := listening.await(); err != nil {
		return err
	}
	p.open(append([]string{guest.RelayArg}, listening.addresses...)...)
	if err := listening.visit(p); err != nil {
		return err
	}
	isIsolated, err := p.stream.hear()
	switch {
	case err != nil:
		return p.fate()
	case !isIsolated:
		return errors.New("the cluster does not enforce NetworkPolicy: a pod that may send nothing reached another of ours. " +
			"Use a network plugin that does, such as Calico or Cilium")
	}
	return listening.confirm()
}
