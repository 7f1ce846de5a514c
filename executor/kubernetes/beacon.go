//go:build kubernetes

package kubernetes

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
)

// beacon is a pod that the others must fail to reach, though it can reach them.
type beacon struct {
	*pod
	await  func() error // returns once it listens; it may be called from anywhere
	asking sync.Mutex
}

// addressesOf gives one for each IP family, at the beacon's port.
func addressesOf(p *corev1.Pod) (all []string) {
	for _, ip := range p.Status.PodIPs {
		all = append(all, net.JoinHostPort(ip.IP, strconv.Itoa(guest.BeaconPort)))
	}
	return all
}

// listen removes a beacon that does not come up.
func (b *beacon) listen() (err error) {
	defer bounded.CatchPanic(&err)
	if err = b.boot(); err == nil {
		b.open(guest.BeaconArg)
		err = b.confirm()
	}
	if err != nil {
		return errors.Join(err, b.remove())
	}
	return nil
}

// confirm fails unless it still listens. It is never restarted, so it then has all along.
func (b *beacon) confirm() error { return b.visit(b.pod) }

// visitWait is for a pod's listener to start, and for the policy that lets the beacon in to take hold.
const visitWait = 15 * time.Second

// visit returns once the beacon has reached a pod.
func (b *beacon) visit(p *pod) error {
	for began := time.Now(); time.Since(began) < visitWait; time.Sleep(10 * time.Millisecond) {
		b.asking.Lock()
		isReached, err := b.stream.ask(p.addresses[0])
		b.asking.Unlock()
		switch {
		case err != nil:
			return fmt.Errorf("the isolation could not be proved, since our listener is down: %w", b.fate())
		case isReached:
			return nil
		case !p.isAlive():
			return p.fate()
		}
	}
	return fmt.Errorf("the isolation could not be proved, since our pod on %s cannot reach ours on %s; let pods talk on the TCP port %d",
		b.latest().Spec.NodeName, p.latest().Spec.NodeName, guest.BeaconPort)
}

// beacons keeps one for as long as pods are being started.
type beacons struct {
	*cluster

	mu      sync.Mutex
	current *beacon
	idle    *time.Timer
}

const beaconIdle = 10 * time.Minute

// get returns one that may not listen yet.
func (all *beacons) get() (*beacon, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.current != nil && all.current.isAlive() && all.idle.Reset(beaconIdle) {
		return all.current, nil
	}
	_ = all.drop() // it is tried again
	p, err := all.makePod(beaconPod(all.opts))
	if err != nil {
		return nil, err
	}
	b := &beacon{pod: p}
	b.await = sync.OnceValue(b.listen)
	all.beside(func() { _ = b.await() })
	all.current, all.idle = b, time.AfterFunc(beaconIdle, func() { _ = p.remove() })
	return b, nil
}

func (all *beacons) drop() error {
	b := all.current
	if b == nil {
		return nil
	}
	all.current = nil
	all.idle.Stop()
	return b.remove()
}

func (all *beacons) close() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.drop()
}
