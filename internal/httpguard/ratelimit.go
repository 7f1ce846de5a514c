package httpguard

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// rateLimiter gives each client a minute's worth of requests at once, and refills that evenly.
type rateLimiter struct {
	perMinute int // zero: no limit

	mu      sync.Mutex
	clients map[netip.Addr]*rate.Limiter
	tidied  time.Time
}

func newRateLimiter(perMinute int) *rateLimiter {
	return &rateLimiter{perMinute: perMinute, clients: map[netip.Addr]*rate.Limiter{}}
}

// take counts a request, or returns how long until one would count.
func (l *rateLimiter) take(client netip.Addr, now time.Time) (wait time.Duration) {
	if l.perMinute == 0 {
		return 0
	}
	if client = client.Unmap(); client.Is6() { // one user has a whole /64
		client = netip.PrefixFrom(client, 64).Masked().Addr()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.tidied) > time.Minute {
		l.tidied = now
		maps.DeleteFunc(l.clients, func(_ netip.Addr, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(l.perMinute) })
	}
	if l.clients[client] == nil {
		l.clients[client] = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
	}
	turn := l.clients[client].ReserveN(now, 1)
	if wait = turn.DelayFrom(now); wait > 0 {
		turn.CancelAt(now)
	}
	return wait
}
