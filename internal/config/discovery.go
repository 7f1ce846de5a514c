package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Discovery is where model servers are looked for, besides loopback.
type Discovery struct {
	// Names, addresses and ranges, up to 1,024 addresses. A caller can name no other. Ranges are probed only with
	// `scan_subnet`.
	Hosts Names `yaml:"hosts"`
	// Ports to probe, in place of the usual ones.
	Ports []int `yaml:"ports"`

	Names  []string       `yaml:"-"` // the items of Hosts that are one host
	Ranges []netip.Prefix `yaml:"-"`
}

// MaxScanned bounds the addresses of one scan.
const MaxScanned = 1024

var hostForm = lazy.Compile(`^[a-z0-9_.-]+$`)

func (d *Discovery) complete() error {
	addresses := 0
	for _, host := range d.Hosts {
		host = strings.ToLower(host)
		_, notAddress := netip.ParseAddr(host)
		if r, err := netip.ParsePrefix(host); err == nil {
			d.Ranges, addresses = append(d.Ranges, r.Masked()), addresses+1<<min(r.Addr().BitLen()-r.Bits(), 20)
		} else if notAddress == nil || hostForm.MatchString(host) {
			d.Names, addresses = append(d.Names, host), addresses+1
		} else {
			return fmt.Errorf("discovery.hosts: %q must be a name, an address or a range such as 192.0.2.0/24, with no port", host)
		}
	}
	if addresses > MaxScanned || len(d.Ports) > 64 || slices.ContainsFunc(d.Ports, func(port int) bool { return port < 1 || port > 65535 }) {
		return fmt.Errorf("discovery.hosts may come to %d addresses, and discovery.ports hold 64 numbers from 1 to 65535", MaxScanned)
	}
	return nil
}
