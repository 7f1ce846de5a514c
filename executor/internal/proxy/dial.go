package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"understudy/executor"
)

const dialTimeout = 15 * time.Second

// target is a listed host, with the addresses at which it may be reached.
type target struct {
	host       string
	addrs      []netip.AddrPort
	unresolved error
}

// admit refuses a host that is not listed, or that resolves only to addresses that must be listed too.
func (p *Proxy) admit(ctx context.Context, address string) (t target, err error) {
	host, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || port == 0 || !p.hosts.Lists(host, uint16(port)) {
		return t, p.refuse(executor.Refusal{Host: address, Why: executor.NotListed}) // before any lookup, which could itself carry data out
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addrs, err := p.resolve(ctx, "ip", host)
	t.host, t.unresolved = host, err
	var private []string
	for _, addr := range addrs {
		if to := netip.AddrPortFrom(addr.Unmap(), uint16(port)); p.hosts.Admits(host, to) {
			t.addrs = append(t.addrs, to)
		} else {
			private = append(private, to.String())
		}
	}
	if len(t.addrs) == 0 && t.unresolved == nil {
		why := fmt.Sprintf("it resolves to %v, which is not public and must be listed too", addrs)
		return t, p.refuse(executor.Refusal{Host: address, Why: why, Private: private})
	}
	return t, nil
}

// dial connects to the very address that it checked, so a second answer from DNS changes nothing.
func (p *Proxy) dial(ctx context.Context, _, address string) (net.Conn, error) {
	t, err := p.admit(ctx, address)
	if err != nil {
		return nil, err
	}
	failures := []error{t.unresolved}
	for _, to := range t.addrs {
		conn, err := (&net.Dialer{Timeout: dialTimeout / 3}).DialContext(ctx, "tcp", to.String())
		if err == nil {
			p.online.Store(true)
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}
