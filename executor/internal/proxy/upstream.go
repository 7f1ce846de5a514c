package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	socks "golang.org/x/net/proxy"

	"understudy/executor"
)

// open connects to a host for a tunnel: through the proxy that this machine's HTTPS_PROXY names for it, or else directly.
// Behind such a proxy a name often does not resolve, and is then left to that.
func (p *Proxy) open(ctx context.Context, address string) (net.Conn, error) {
	via, err := p.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil || via == nil {
		return p.dial(ctx, "tcp", address)
	}
	if _, err := p.admit(ctx, address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	conn, err := connectThrough(ctx, via, address)
	if err != nil {
		return nil, p.upstreamFailed(address, via, err)
	}
	p.online.Store(true)
	return conn, nil
}

func (p *Proxy) upstreamFailed(address string, via *url.URL, err error) error {
	return p.refuse(executor.Refusal{Host: address, Why: fmt.Sprintf("this machine's proxy, %s, failed: %v", via.Host, err)})
}

func connectThrough(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	var dialer socks.ContextDialer = &net.Dialer{}
	port := "80"
	switch {
	case strings.HasPrefix(via.Scheme, "socks5"):
		through, err := socks.FromURL(via, socks.Direct)
		if err != nil {
			return nil, err
		}
		return through.(socks.ContextDialer).DialContext(ctx, "tcp", address)
	case via.Scheme == "https":
		dialer, port = &tls.Dialer{}, "443"
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline) // a failure shows in the next call
	rest, err := askForTunnel(conn, via, address)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return tunnelConn{conn, rest}, conn.SetDeadline(time.Time{})
}

func askForTunnel(conn net.Conn, via *url.URL, address string) (*bufio.Reader, error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return nil, err
	}
	rest := bufio.NewReader(conn)
	answer, err := http.ReadResponse(rest, req) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return nil, err
	}
	if answer.StatusCode/100 != 2 {
		return nil, answered(answer.StatusCode)
	}
	return rest, nil
}

// answered leaves out the proxy's own words, which may quote the request and its password.
func answered(status int) error {
	return fmt.Errorf("it answered %d %s", status, http.StatusText(status))
}

// tunnelConn first gives what was read along with the proxy's answer.
type tunnelConn struct {
	net.Conn
	rest *bufio.Reader
}

func (c tunnelConn) Read(p []byte) (int, error) { return c.rest.Read(p) }
func (c tunnelConn) CloseWrite() error          { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// forwarder sends plain HTTP on: through the proxy that this machine's HTTP_PROXY names for it, or else directly.
type forwarder struct {
	*Proxy
	direct, chained *http.Transport
}

func (p *Proxy) newForwarder() forwarder {
	viaUpstream := func(r *http.Request) (*url.URL, error) { return p.upstream(r.URL) }
	return forwarder{
		Proxy:   p,
		direct:  &http.Transport{DialContext: p.dial, DisableCompression: true},
		chained: &http.Transport{DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableCompression: true, Proxy: viaUpstream},
	}
}

func (f forwarder) close() {
	f.direct.CloseIdleConnections()
	f.chained.CloseIdleConnections()
}

func (f forwarder) RoundTrip(r *http.Request) (*http.Response, error) {
	via, err := f.upstream(r.URL)
	if err != nil || via == nil {
		return f.direct.RoundTrip(r)
	}
	usualPort := map[string]string{"http": "80", "https": "443"}[r.URL.Scheme]
	address := net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), usualPort))
	if _, err := f.admit(r.Context(), address); err != nil {
		return nil, err
	}
	if strings.EqualFold(r.Method, http.MethodTrace) {
		return nil, f.refuse(executor.Refusal{Host: address, Why: "TRACE would show the password of this machine's proxy"})
	}
	r = r.Clone(r.Context())
	r.Host = r.URL.Host // a proxy is asked for this one, which is the one that was checked
	answer, err := f.chained.RoundTrip(r)
	if err == nil && answer.StatusCode == http.StatusProxyAuthRequired {
		err = errors.Join(answered(answer.StatusCode), answer.Body.Close())
	}
	if err != nil && r.Context().Err() == nil {
		return nil, f.upstreamFailed(address, via, err)
	}
	return answer, err
}
