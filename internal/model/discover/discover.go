// Package discover looks for model servers on loopback and where the user's config
// says. What it finds is only reported: no prompt goes there until the config names it.
package discover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/sync/errgroup"

	"understudy/internal/config"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
	"understudy/internal/text"
)

// Found is the outcome of a scan.
type Found struct {
	Count    int       `json:"count"`
	Backends []Backend `json:"backends"`
	Note     string    `json:"note"`
}

const (
	loopback  = "127.0.0.1"
	workers   = 64
	savedName = "backends.json"
)

// Scan probes the named hosts or, with none, loopback and those of the config. With ranges, it probes the config's ranges too.
func Scan(ctx context.Context, db *state.DB, settings config.Discovery, named []string, ranges bool) (*Found, error) {
	hosts, err := targets(settings, named, ranges)
	if err != nil {
		return nil, err
	}
	ports := settings.Ports
	if len(ports) == 0 {
		for _, k := range kinds {
			ports = append(ports, k.port)
		}
	}
	each := make([]*Backend, len(hosts)*len(ports))
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range each {
		group.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			each[i] = Probe(ctx, hosts[i/len(ports)], ports[i%len(ports)])
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := &Found{Backends: []Backend{}, Note: "No prompt goes to these until the config has them under providers; `understudy configure` adds one."}
	for _, b := range each {
		if b != nil {
			found.Count, found.Backends = found.Count+1, append(found.Backends, *b)
		}
	}
	slices.SortStableFunc(found.Backends, func(a, b Backend) int { return cmp.Compare(a.LatencyMs, b.LatencyMs) })
	elsewhere := slices.DeleteFunc(Last(db), func(b Backend) bool { return slices.Contains(hosts, b.Host) })
	data, err := json.Marshal(slices.Concat(found.Backends, elsewhere))
	return found, cmp.Or(err, atomicwriter.WriteFile(db.Path(savedName), data, 0o600))
}

// Last returns what each host had when it was last scanned.
func Last(db *state.DB) (backends []Backend) {
	data, _ := os.ReadFile(db.Path(savedName)) // it is only a cache
	_ = json.Unmarshal(data, &backends)
	return backends
}

func targets(settings config.Discovery, named []string, ranges bool) (hosts []string, err error) {
	if len(named) > config.MaxScanned {
		return nil, fmt.Errorf("hosts may have %d items", config.MaxScanned)
	}
	if len(named) == 0 {
		hosts = append([]string{loopback}, settings.Names...)
	}
	for _, given := range named {
		host := strings.ToLower(strings.Trim(strings.TrimSpace(given), "[]"))
		if host == "localhost" {
			host = loopback
		}
		addr, _ := netip.ParseAddr(host)
		if !addr.IsLoopback() && !slices.Contains(settings.Names, host) && !slices.ContainsFunc(settings.Ranges, func(r netip.Prefix) bool { return r.Contains(addr) }) {
			return nil, fmt.Errorf("%q was not probed, nor was any other: only loopback is, and what discovery.hosts lists in the config. Give a host with no port", text.Shorten(given, 100))
		}
		hosts = append(hosts, host)
	}
	if ranges && len(settings.Ranges) == 0 {
		return nil, errors.New("scan_subnet probes only the ranges in discovery.hosts, and the config has none; add one there, as in 192.0.2.0/24")
	}
	for _, r := range settings.Ranges {
		for addr := r.Addr(); ranges && r.Contains(addr); addr = addr.Next() {
			hosts = append(hosts, addr.String())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts))), nil
}
