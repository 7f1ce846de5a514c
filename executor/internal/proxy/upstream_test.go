package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// company is a proxy that wants a password, and stands for every host itself.
func company(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
	if _, password, _ := r.BasicAuth(); password != "p@ss" {
		http.Error(w, fmt.Sprint(r.Header), http.StatusProxyAuthRequired)
	} else if r.Method != http.MethodConnect {
		fmt.Fprint(w, "forwarded to ", r.Host)
	} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer conn.Close()
		fmt.Fprint(conn, Established+"tunnelled to "+r.Host)
	}
}

func TestAllowedHostsAreReachedThroughTheMachinesProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(company))
	defer upstream.Close()
	ask := func(password, request string) string {
		via := url.URL{Scheme: "http", User: url.UserPassword("me", password), Host: upstream.Listener.Addr().String()}
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY"} {
			t.Setenv(name, via.String())
		}
		t.Setenv("NO_PROXY", "direct.invalid")
		hosts, err := policy.ParseHosts([]string{"registry.invalid", "inward.invalid", "direct.invalid"})
		Check(t, err)
		p := New(hosts)
		p.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if host == "inward.invalid" {
				return []netip.Addr{netip.MustParseAddr("127.0.0.9")}, nil
			}
			return nil, errors.New("no name resolves here")
		}
		l, err := net.Listen("tcp", "127.0.0.1:0")
		Check(t, err)
		defer l.Close()
		go p.Serve(l)
		conn, err := net.Dial("tcp", l.Addr().String())
		Check(t, err)
		defer conn.Close()
		fmt.Fprintf(conn, "%s HTTP/1.0\r\nHost: other.invalid\r\n\r\n", request)
		answer, err := io.ReadAll(conn)
		Check(t, err)
		Equal(t, strings.Contains(string(answer), "Basic") || strings.Contains(string(answer), password), false)
		return string(answer)
	}
	for request, want := range map[string]string{
		"GET http://registry.invalid/x":   "forwarded to registry.invalid",
		"CONNECT registry.invalid:443":    "tunnelled to registry.invalid:443",
		"GET http://other.invalid/":       "not listed",
		"CONNECT other.invalid:443":       "not listed",
		"CONNECT inward.invalid:443":      "not public",
		"GET http://inward.invalid/":      "not public",
		"CONNECT direct.invalid:443":      "no name resolves here",
		"TRACE http://registry.invalid/x": "TRACE would show",
	} {
		WantText(t, ask("p@ss", request), want)
	}
	for _, request := range []string{"GET http://registry.invalid/x", "CONNECT registry.invalid:443"} {
		WantText(t, ask("mistyped", request), "this machine's proxy", "407")
	}
}
