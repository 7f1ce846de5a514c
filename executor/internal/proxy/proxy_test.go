package proxy

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestAListedNameMayNotLeadToThisMachine(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer l.Close()
	address := l.Addr().String()
	name := strings.Replace(address, "127.0.0.1", "registry.invalid", 1)
	var asked []string
	dial := func(to string, entries ...string) error {
		hosts, err := policy.ParseHosts(entries)
		Check(t, err)
		p := New(hosts)
		p.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
			asked = append(asked, host)
			return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
		}
		conn, err := p.dial(t.Context(), "tcp", to)
		if Equal(t, len(p.Refused()) == 1, err != nil); err == nil {
			return conn.Close()
		}
		return err
	}
	WantError(t, dial("data."+name, name), "not listed")
	Equal(t, asked, nil)
	WantError(t, dial(name, name), "not public")
	Check(t, dial(name, name, address))
}
