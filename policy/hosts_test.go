package policy_test

import (
	"net/netip"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestHosts(t *testing.T) {
	hosts, err := policy.ParseHosts([]string{" https://Registry.Example/ ", "*.cdn.example:8443", "10.1.2.3:80", "[::1]:5000"})
	Check(t, err)
	for _, c := range []struct {
		host string
		port uint16
		want bool
	}{
		{"registry.example.", 443, true}, {"registry.example", 22, false}, {"a.registry.example", 443, false}, {"registry.example.evil", 443, false},
		{"a.b.cdn.example", 8443, true}, {"cdn.example", 8443, false}, {"xcdn.example", 8443, false}, {"a/b.cdn.example", 8443, false}, {"0:0::1", 5000, true},
	} {
		if hosts.Lists(c.host, c.port) != c.want {
			t.Errorf("Lists(%q, %d) is not %v", c.host, c.port, c.want)
		}
	}
	for address, want := range map[string]bool{
		"203.0.113.7:443": true, "10.1.2.3:80": true, "10.1.2.3:443": false, "127.0.0.1:443": false, "169.254.0.9:80": false, "0.0.0.0:80": false,
		"[::ffff:192.168.0.1]:80": false, "[fd00::1]:80": false, "100.64.0.1:80": false, "[64:ff9b::a00:1]:80": false,
	} {
		if hosts.Admits("registry.example", netip.MustParseAddrPort(address)) != want {
			t.Errorf("Admits(%s) is not %v", address, want)
		}
	}
	for _, entry := range []string{"", "*", "a.example/path", "a.example:0", "a.example:99999", "me@a.example", "a b", "a.example, b.example"} {
		_, err := policy.ParseHosts([]string{entry})
		WantError(t, err, "is not a host")
	}
}
