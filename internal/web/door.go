package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"sync/atomic"

	"understudy/internal/config"
	"understudy/internal/httpguard"
)

// door decides who may use the page. It sets and reads no cookie, since a browser sends those to every port of a host,
// and a sandbox can publish one. The page keeps the token in its origin's storage, and sends it as a header.
type door struct {
	address   string
	token     string
	launchKey string
	launched  atomic.Bool
	guard     *httpguard.Guard
}

func newDoor(address string) *door {
	d := &door{address: address, token: rand.Text(), launchKey: rand.Text()}
	d.guard = httpguard.New(config.HTTP{Token: d.token}, httpguard.Protocol{
		Refuse: func(w http.ResponseWriter, status int, _ string) { refuse(w, status) },
	})
	return d
}

func refuse(w http.ResponseWriter, status int) {
	said := failure{Kind: "foreign", Message: "only understudy's own page may ask this, at the address that `understudy ui` printed"}
	if status == http.StatusUnauthorized {
		said = failure{Kind: "token", Message: "the token is missing or old; open the address that `understudy ui` printed"}
	}
	send(w, status, said)
}

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Frame-Options":              "DENY",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// public belongs on every route.
func (d *door) public(next http.Handler) http.Handler {
	next = d.guard.Public(next)
	_, port, _ := net.SplitHostPort(d.address) // it is a listener's
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if r.Host != d.address && r.Host != "localhost:"+port {
			refuse(w, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *door) private(next http.Handler) http.Handler { return d.guard.Private(next) }

// launch trades the launch key for the token, once.
func (d *door) launch(w http.ResponseWriter, r *http.Request) {
	isKey := subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.launchKey)) == 1
	if !isKey || isOfAnotherUser(r.RemoteAddr) || d.launched.Swap(true) {
		refuse(w, http.StatusUnauthorized)
		return
	}
	send(w, http.StatusOK, d.token)
}
