//go:build kubernetes

package kubernetes

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"understudy/executor/internal/host"
	"understudy/internal/sys/bounded"
)

// pod is one that this server has made, and follows.
type pod struct {
	*cluster
	name   string
	remove func() error

	followed context.Context // ends once it is removed
	running  context.Context // ends before that, with its stream or when the cluster says that it has
	halt     context.CancelFunc

	mu      sync.Mutex
	last    *corev1.Pod
	changed chan struct{} // closed when last is replaced

	// These are set once it runs.
	addresses   []string
	provedUnder string // a version of the NetworkPolicy
	image       host.Image
	arch        string
	argv        []string // of its guest
	stream      *stream
	expiry      *time.Timer // while it waits to be taken
}

func newName() string { return "understudy-" + strings.ToLower(rand.Text()[:12]) }

// makePod returns once the cluster has accepted it.
func (c *cluster) makePod(wanted *corev1.Pod) (*pod, error) {
	owner, release, err := c.lease.hold(c.life)
	if err != nil {
		return nil, err
	}
	wanted.Name, wanted.OwnerReferences = newName(), []metav1.OwnerReference{owner}
	made, err := c.createPod(c.life, wanted)
	if err == nil {
		return c.follow(made, release), nil
	}
	if !apierrors.IsForbidden(err) { // it may have been made all the same
		c.lease.removeLater(wanted.Name)
	}
	release()
	return nil, err
}

// boot returns once the pod runs, and has the guest's files.
func (p *pod) boot() error {
	if err := p.awaitStart(p.life); err != nil {
		return err
	}
	return p.deliverGuest(p.life)
}

func (c *cluster) follow(made *corev1.Pod, release func()) *pod {
	p := &pod{cluster: c, name: made.Name, last: made, changed: make(chan struct{})}
	var forget context.CancelFunc
	p.followed, forget = context.WithCancel(context.Background())
	p.running, p.halt = context.WithCancel(p.followed)
	p.remove = sync.OnceValue(func() error {
		defer release()
		forget()
		err := c.api.delete(c.api.core, "pods", p.name)
		if err != nil {
			c.lease.removeLater(p.name)
		}
		return err
	})
	go func() {
		defer bounded.CatchPanic(nil)
		for since := made.ResourceVersion; p.followed.Err() == nil; since = "" { // after a restart, the API server knows no older version
			p.watch(since)
			time.Sleep(time.Second)
		}
	}()
	return p
}

// watch notes the pod's changes until the watch breaks. With no version, it begins with the pod as it is.
func (p *pod) watch(since string) {
	from := &metav1.ListOptions{Watch: true, FieldSelector: "metadata.name=" + p.name, ResourceVersion: since}
	watcher, err := p.api.core.Get().Namespace(p.api.namespace).Resource("pods").VersionedParams(from, p.api.params).Watch(p.followed)
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		latest, isPod := event.Object.(*corev1.Pod)
		if !isPod {
			return
		}
		if event.Type == watch.Deleted {
			latest.DeletionTimestamp = new(metav1.Now())
		}
		if p.note(latest); hasEnded(latest) {
			p.halt()
		}
	}
}

func (p *pod) note(latest *corev1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.last, p.changed = latest, make(chan struct{})
}

// look returns what is known of the pod, and what tells of the next news.
func (p *pod) look() (*corev1.Pod, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last, p.changed
}

func (p *pod) latest() *corev1.Pod {
	latest, _ := p.look()
	return latest
}

func (p *pod) isAlive() bool { return p.running.Err() == nil }
