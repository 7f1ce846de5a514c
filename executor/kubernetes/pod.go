//go:build kubernetes

package kubernetes

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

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
	image  host.Image
	argv   []string // of its guest
	stream *stream
	expiry *time.Timer // while it waits to be taken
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
	if err != nil {
		release()
		return nil, err
	}
	p, err := c.follow(made, release)
	if err != nil {
		return nil, errors.Join(err, p.remove())
	}
	return p, nil
}

// boot returns once the pod runs, and has the guest's files.
func (p *pod) boot() error {
	if err := p.awaitStart(p.life); err != nil {
		return err
	}
	return p.deliverGuest(p.life)
}

// follow always returns a pod that can be removed.
func (c *cluster) follow(made *corev1.Pod, release func()) (*pod, error) {
	p := &pod{cluster: c, name: made.Name, last: made, changed: make(chan struct{})}
	var forget context.CancelFunc
	p.followed, forget = context.WithCancel(context.Background())
	p.running, p.halt = context.WithCancel(p.followed)
	p.remove = sync.OnceValue(func() error {
		defer release()
		forget()
		return c.api.delete(c.api.core, "pods", p.name)
	})
	open := func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
		from.Watch, from.FieldSelector = true, "metadata.name="+p.name
		return c.api.core.Get().Namespace(c.api.namespace).Resource("pods").VersionedParams(&from, c.api.params).Watch(ctx)
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(p.followed, made.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: open})
	if err != nil {
		return p, err
	}
	go func() {
		defer bounded.CatchPanic(nil)
		for event := range watcher.ResultChan() {
			latest, isPod := event.Object.(*corev1.Pod)
			if !isPod {
				continue
			}
			if event.Type == watch.Deleted {
				latest.DeletionTimestamp = new(metav1.Now())
			}
			if p.note(latest); hasEnded(latest) {
				p.halt()
			}
		}
	}()
	return p, nil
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
