// Package proxy is a container's only way out: an HTTP proxy in the server that
// admits the allowed hosts, and keeps a list of those that it refused.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/netutil"

	"understudy/executor"
	"understudy/policy"
)

const maxConnections = 256

// Proxy serves one container.
type Proxy struct {
	hosts   policy.Hosts
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// upstream returns the proxy through which this machine reaches a URL, or nil. Its password never leaves the server.
	upstream func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	refused []executor.Refusal
	tell    func(executor.Refusal)
	gateway http.Handler
	online  atomic.Bool
}

// New returns a proxy to hosts.
func New(hosts policy.Hosts) *Proxy {
	return &Proxy{hosts: hosts, resolve: net.DefaultResolver.LookupNetIP, upstream: httpproxy.FromEnvironment().ProxyFunc()}
}

// Serve returns once l is closed, and then closes what it opened.
func (p *Proxy) Serve(l net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport := p.newForwarder()
	defer transport.close()
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
		ErrorLog:     quiet,
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				p.tunnel(ctx, w, r.Host)
			} else if gateway := p.gatewayFor(r); gateway != nil {
				gateway.ServeHTTP(w, r)
			} else {
				p.online.Store(true) // it may take a connection that is open
				forward.ServeHTTP(w, r)
			}
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quiet,
	}
	_ = server.Serve(netutil.LimitListener(l, maxConnections)) // its error is that l was closed
}

// GatewayAddress is the host of executor.GatewayURL.
var GatewayAddress = strings.TrimPrefix(executor.GatewayURL, "http://")

// SetGateway has h, unless that is nil, answer the requests for GatewayAddress.
func (p *Proxy) SetGateway(h http.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gateway = h
}

func (p *Proxy) gatewayFor(r *http.Request) http.Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Host != GatewayAddress {
		return nil
	}
	return p.gateway
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errRefused) {
		status = http.StatusForbidden
	}
	http.Error(w, err.Error(), status)
}

func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, address string) {
	far, err := p.open(ctx, address)
	if err != nil {
		fail(w, err)
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() { _ = far.Close() })()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(far, buffered)
		_ = closeWrite(far)
	}()
	_, _ = io.WriteString(near, Established)
	_, _ = io.Copy(near, far)
	_ = near.Close()
	<-sent
}

// Established is the whole of the answer to a CONNECT that worked.
const Established = "HTTP/1.1 200 OK\r\n\r\n"

// WasOnline reports whether a host has been reached since the last call.
func (p *Proxy) WasOnline() bool { return p.online.Swap(false) }
