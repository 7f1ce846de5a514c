package policy

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/text/lazy"
)

// Hosts is what a container may reach through the server's proxy. The zero Hosts allows nothing.
type Hosts struct{ rules []hostRule }

type hostRule struct {
	host string // canonical; "*.name" stands for all that is below name
	port uint16
}

var hostName = lazy.Compile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseHosts reads entries of the form host[:port]. With no port, 80 and 443 are meant.
func ParseHosts(entries []string) (h Hosts, err error) {
	for _, entry := range entries {
		host, ports, ok := splitEntry(strings.TrimSpace(entry))
		if _, err := netip.ParseAddr(host); !ok || err != nil && !hostName.MatchString(host) {
			return Hosts{}, fmt.Errorf("%q is not a host; write name[:port], *.name[:port] or an IP address, with no path", entry)
		}
		for _, port := range ports {
			h.rules = append(h.rules, hostRule{host, port})
		}
	}
	return h, nil
}

func splitEntry(entry string) (host string, ports []uint16, ok bool) {
	ports = []uint16{80, 443}
	if _, err := netip.ParseAddr(entry); err == nil {
		return canonicalHost(entry), ports, true
	}
	u, err := url.Parse("//" + strings.TrimPrefix(strings.TrimPrefix(entry, "https://"), "http://"))
	if err != nil || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return "", nil, false
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		return canonicalHost(u.Hostname()), []uint16{uint16(port)}, err == nil && port > 0
	}
	return canonicalHost(u.Hostname()), ports, true
}

func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// With returns the hosts that either allows.
func (h Hosts) With(more Hosts) Hosts { return Hosts{slices.Concat(h.rules, more.rules)} }

// Allowing returns a scope whose containers may reach these hosts, besides those of the config.
func (s *Scope) Allowing(hosts Hosts) *Scope {
	allowing := *s
	allowing.hosts = hosts
	return &allowing
}

// Hosts returns what Allowing was given.
func (s *Scope) Hosts() Hosts { return s.hosts }

// Empty reports whether nothing is allowed.
func (h Hosts) Empty() bool { return len(h.rules) == 0 }

// Entries returns what ParseHosts makes the same hosts of.
func (h Hosts) Entries() (entries []string) {
	for _, r := range h.rules {
		entries = append(entries, net.JoinHostPort(r.host, strconv.Itoa(int(r.port))))
	}
	return entries
}

// Ports returns those on which a host is allowed.
func (h Hosts) Ports(host string) (ports []uint16) {
	host = canonicalHost(host)
	for _, r := range h.rules {
		suffix, wild := strings.CutPrefix(r.host, "*")
		matches := r.host == host || wild && strings.HasSuffix(host, suffix) && hostName.MatchString(host)
		if matches && !slices.Contains(ports, r.port) {
			ports = append(ports, r.port)
		}
	}
	return ports
}

// Lists reports whether a host is allowed on a port.
func (h Hosts) Lists(host string, port uint16) bool { return slices.Contains(h.Ports(host), port) }

// Ranges that lead into a private network, though netip takes them for global.
var inward = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("64:ff9b::/32"), netip.MustParsePrefix("2002::/16"),
}

// Admits reports whether a listed host may be reached at an address that it
// resolved to. Whoever owns a name can point it at this machine or its network,
// so such an address must be listed itself.
func (h Hosts) Admits(host string, to netip.AddrPort) bool {
	addr := to.Addr().Unmap()
	public := addr.IsGlobalUnicast() && !addr.IsPrivate() && !slices.ContainsFunc(inward, func(p netip.Prefix) bool { return p.Contains(addr) })
	return public || h.Lists(addr.String(), to.Port()) || canonicalHost(host) == "localhost" && addr.IsLoopback()
}

// Local returns the entries for this machine's loopback, which programs do not send to a proxy.
func (h Hosts) Local() (addresses []string) {
	for _, r := range h.rules {
		if r.host == "localhost" || net.ParseIP(r.host).IsLoopback() {
			addresses = append(addresses, net.JoinHostPort(r.host, strconv.Itoa(int(r.port))))
		}
	}
	return addresses
}
