package httpguard

import (
	"net/netip"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
)

func TestTheRateLimitRefillsAndForgets(t *testing.T) {
	l, now := newRateLimiter(2), time.Now()
	take := func(client string, after time.Duration) time.Duration {
		return l.take(netip.MustParseAddr(client), now.Add(after)).Round(time.Second)
	}
	Equal(t, []time.Duration{take("2001:db8::1", 0), take("2001:db8::2", 0), take("2001:db8::3", 0), take("2001:db8::3", 0), take("2001:db8::1", 31*time.Second)},
		[]time.Duration{0, 0, 30 * time.Second, 30 * time.Second, 0})
	take("192.0.2.1", time.Hour)
	Equal(t, len(l.clients), 1)
}
