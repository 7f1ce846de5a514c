// Package httpguard decides who may make a request of one of understudy's HTTP servers. It checks the
// host's name and the page's origin, limits the rate, and asks for the token. It knows no protocol.
package httpguard

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/cors"

	"understudy/internal/config"
	"understudy/internal/text"
)

// Protocol is what a guard must know of the routes behind it.
type Protocol struct {
	// Refuse answers a request that may not pass.
	Refuse func(w http.ResponseWriter, status int, message string)
	// Urgent reports whether a request that has the token passes though its client is over the rate.
	Urgent func(*http.Request) bool
	// Headers are those of an answer that a page of a listed origin may read.
	Headers []string
}

// Guard is safe for concurrent use.
type Guard struct {
	settings config.HTTP
	protocol Protocol
	clients  *rateLimiter
}

// New returns a guard whose routes share one rate limit.
func New(settings config.HTTP, protocol Protocol) *Guard {
	return &Guard{settings: settings, protocol: protocol, clients: newRateLimiter(settings.RatePerMin)}
}

// Public keeps out other sites' pages. It belongs on every route.
func (g *Guard) Public(next http.Handler) http.Handler {
	next = cors.New(cors.Options{
		AllowOriginFunc: g.listsOrigin,
		AllowedMethods:  []string{http.MethodGet, http.MethodPost, http.MethodDelete},
		AllowedHeaders:  []string{"*"},
		ExposedHeaders:  slices.Concat(g.protocol.Headers, []string{"WWW-Authenticate", "Retry-After"}),
		MaxAge:          600,
	}).Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if why := g.whyForeign(r); why != "" {
			g.protocol.Refuse(w, http.StatusForbidden, why)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// whyForeign returns "" for a request that no other site's page can have made.
func (g *Guard) whyForeign(r *http.Request) string {
	if !g.knowsHost(config.HostName(r.Host)) {
		return fmt.Sprintf("this server does not answer to the name %q; add it to ALLOWED_HOSTS (http.allowed_hosts)", text.Shorten(r.Host, 100))
	}
	origin := r.Header.Get("Origin")
	from, err := url.Parse(origin)
	isOwn := err == nil && strings.EqualFold(from.Host, r.Host)
	if origin == "" || isOwn || g.listsOrigin(origin) {
		return ""
	}
	return fmt.Sprintf("pages from %q may not call this server; add that to CORS_ORIGIN (http.cors_origins)", text.Shorten(origin, 100))
}

// knowsHost takes any address, since only a name can be rebound.
func (g *Guard) knowsHost(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || slices.Contains(g.settings.AllowedHosts, name) || slices.Contains(g.settings.AllowedHosts, "*")
}

func (g *Guard) listsOrigin(origin string) bool {
	return slices.Contains(g.settings.CORSOrigins, strings.ToLower(origin)) || slices.Contains(g.settings.CORSOrigins, "*")
}

// Private applies the rate limit, which guesses count against too, and then asks for the token.
func (g *Guard) Private(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(g.settings.Token)) // of one length, so that no time tells the token's
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		authorized := g.settings.Token == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
		if wait := g.clients.take(g.client(r), time.Now()); wait > 0 && (!authorized || !g.protocol.Urgent(r)) {
			seconds := int(math.Ceil(wait.Seconds()))
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			g.protocol.Refuse(w, http.StatusTooManyRequests,
				fmt.Sprintf("this client is past %d requests a minute; try again in %d s, or raise RATE_LIMIT_PER_MIN", g.settings.RatePerMin, seconds))
			return
		}
		if !authorized {
			w.Header().Set("WWW-Authenticate", `Bearer realm="understudy"`)
			g.protocol.Refuse(w, http.StatusUnauthorized, "the token is missing or wrong; send the header `Authorization: Bearer TOKEN`, with what `understudy token` prints on the server")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// client returns the address that the outermost trusted proxy saw. Whatever comes before that in the header, the client wrote.
func (g *Guard) client(r *http.Request) netip.Addr {
	hops := strings.Split(strings.Join(append(slices.Clone(r.Header.Values("X-Forwarded-For")), r.RemoteAddr), ","), ",")
	for _, hop := range hops[max(0, len(hops)-1-int(g.settings.TrustProxy)):] {
		if addr, err := netip.ParseAddr(strings.TrimSpace(hop)); err == nil {
			return addr
		} else if withPort, err := netip.ParseAddrPort(strings.TrimSpace(hop)); err == nil {
			return withPort.Addr()
		}
	}
	return netip.Addr{}
}
