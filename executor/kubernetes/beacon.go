//go:build kubernetes

package kubernetes

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
)

// beacon is a pod that only listens, for the others to fail to reach.
type beacon struct {
	*pod
	await   func() error // returns once it listens; it may be called from anywhere
	address string
	asking  sync.Mutex
}

// listen removes a beacon that does not come up.
func (b *beacon) listen() (err error) {
	defer bounded.CatchPanic(&err)
	if err = b.boot(); err == nil {
		b.address = net.JoinHostPort(b.latest().Status.PodIP, strconv.Itoa(guest.BeaconPort))
		b.open(guest.BeaconArg, b.address)
		err = b.confirm()
	}
	if err != nil {
		return errors.Join(err, b.remove())
	}
	return nil
}

// confirm fails unless it still listens. It is never restarted, so it then has all along.
func (b *beacon) confirm() error {
	b.asking.Lock()
	defer b.asking.Unlock()
	if isUp, err := b.stream.ask(); err != nil || !isUp {
		b.stream.close()
		return fmt.Errorf("the isolation could not be proved, since our listener is down: %w", b.fate())
	}
	return nil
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
	_ = all.drop() // or else its lease removes it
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
