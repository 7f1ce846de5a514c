//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"understudy/executor/internal/guest"
	"understudy/internal/sys/bounded"
)

// beacon is a pod that only listens, for the others to fail to reach.
type beacon struct {
	*pod
	address string
	asking  sync.Mutex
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
	starting singleflight.Group

	mu      sync.Mutex
	current *beacon
	idle    *time.Timer
}

const beaconIdle = 10 * time.Minute

func (all *beacons) get(ctx context.Context) (*beacon, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case got := <-all.starting.DoChan("", func() (any, error) { return all.ensure() }):
		return got.Val.(*beacon), got.Err
	}
}

func (all *beacons) ensure() (_ *beacon, err error) {
	defer bounded.CatchPanic(&err)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.current != nil && all.current.isAlive() && all.idle.Reset(beaconIdle) {
		return all.current, nil
	}
	_ = all.drop() // or else its lease removes it
	p, err := all.startPod(all.life, beaconPod(all.opts))
	if err != nil {
		return nil, err
	}
	b := &beacon{pod: p, address: net.JoinHostPort(p.latest().Status.PodIP, strconv.Itoa(guest.BeaconPort))}
	all.current, all.idle = b, time.AfterFunc(beaconIdle, func() { _ = p.remove() })
	p.open(guest.BeaconArg, b.address)
	return b, b.confirm()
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
