package lasting

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"understudy/executor"
	"understudy/internal/text"
)

// Port shows one of a container's on the host's loopback. A Host of 0 asks for any that is free.
type Port struct {
	Host   int `json:"host"`
	Inside int `json:"inside"`
}

// ParsePort takes PORT or HOST:INSIDE.
func ParsePort(given string) (Port, error) {
	outer, inner, isPair := strings.Cut(given, ":")
	if !isPair {
		inner = outer
	}
	host, hostErr := strconv.ParseUint(outer, 10, 16)
	inside, insideErr := strconv.ParseUint(inner, 10, 16)
	switch {
	case hostErr != nil || insideErr != nil || inside == 0:
		return Port{}, fmt.Errorf("%q is no port to publish; give one from 1 to 65535, as in 3000, or the host's and the sandbox's, as in 8080:3000", text.Shorten(given, 40))
	case strings.HasSuffix(executor.GatewayURL, fmt.Sprint(":", inside)): // any user of the host could spend the key
		return Port{}, fmt.Errorf("port %d is understudy's own in a sandbox; use another", inside)
	}
	return Port{int(host), int(inside)}, nil
}

type published struct {
	Port
	listener net.Listener
}

// maxConnections bounds those to one port.
const maxConnections = 256

// publish returns, with an error, those that it has opened.
func publish(ports []Port) (all []published, err error) {
	for i, p := range ports {
		if p.Host != 0 && slices.ContainsFunc(ports[:i], func(earlier Port) bool { return earlier.Host == p.Host }) {
			return all, fmt.Errorf("port %d is published twice; give it once", p.Host)
		}
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: p.Host})
		if err != nil {
			return all, fmt.Errorf("port %d cannot be published (%w); stop what uses it, or publish it as another, as in %d:%d",
				p.Host, errors.Unwrap(err), 10000+p.Host%50000+1, p.Inside)
		}
		p.Host = l.Addr().(*net.TCPAddr).Port
		all = append(all, published{p, l})
	}
	return all, nil
}

// serve returns once the listener is closed.
func (p published) serve(ctx context.Context, container executor.Lasting) {
	for room := make(chan struct{}, maxConnections); ; {
		room <- struct{}{}
		conn, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		go func() {
			defer func() { <-room }()
			if err == nil {
				p.relay(ctx, conn.(*net.TCPConn), container)
			}
		}()
	}
}

func (p published) relay(ctx context.Context, conn *net.TCPConn, container executor.Lasting) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	inside, err := container.Dial(ctx, p.Inside)
	if err != nil {
		return
	}
	defer inside.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(inside, conn)
		_ = inside.CloseWrite()
	}()
	if _, err := io.Copy(conn, inside); err == nil { // or else the client has gone
		_ = conn.CloseWrite()
		<-sent
	}
}
