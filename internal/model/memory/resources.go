// Package memory tells what memory a model server has: this host's RAM and cards, and which of them Ollama really uses.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/pbnjay/memory"
	"github.com/prometheus/procfs"

	"understudy/gpu"
	"understudy/policy"
)

// Machine is this one, unless a test says otherwise.
type Machine struct {
	gpu.Host
	Scope *policy.Scope // no helper is taken from its roots
}

// Report is what a server on this host has. Unread says what could not be learnt.
type Report struct {
	RAM       RAM        `json:"ram"`
	GPUs      []gpu.Card `json:"gpus"`
	OllamaGPU *OllamaGPU `json:"ollama_gpu,omitempty"`
	Unread    []string   `json:"unread,omitempty"`

	blind bool // it may have a card, though none is listed
}

// RAM is the system's memory.
type RAM struct {
	TotalMB int64 `json:"totalMB"`
	FreeMB  int64 `json:"freeMB"` // what can be had without swapping
}

func (m Machine) path(names ...string) string {
	return filepath.Join(append([]string{m.Root, string(os.PathSeparator)}, names...)...)
}

// Look reports on the host alone.
func (m Machine) Look(ctx context.Context) *Report {
	inventory := m.Discover(ctx)
	r := &Report{GPUs: append([]gpu.Card{}, inventory.Cards...), Unread: inventory.Unread, blind: inventory.Blind}
	r.RAM = RAM{int64(memory.TotalMemory() >> 20), int64(memory.FreeMemory() >> 20)}
	if proc, err := procfs.NewFS(m.path("proc")); err == nil {
		if info, err := proc.Meminfo(); err == nil && info.MemTotal != nil && info.MemAvailable != nil {
			r.RAM = RAM{int64(*info.MemTotal >> 10), int64(*info.MemAvailable >> 10)}
		}
	}
	return r
}

// Address is where a call to a server may arrive.
type Address struct {
	IPs  []net.IP
	Port int
}

// Local returns a server's address if that is one of this host's, or else why it is remote.
func Local(ctx context.Context, baseURL string) (Address, error) {
	u, err := url.Parse(baseURL)
	if err != nil {
		return Address{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	theirs, _ := net.DefaultResolver.LookupIP(ctx, "ip", u.Hostname()) // a name that is not known is not this host's
	ours, _ := net.InterfaceAddrs()
	if !slices.ContainsFunc(theirs, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(ours, func(a net.Addr) bool {
			own, ok := a.(*net.IPNet)
			return ok && own.IP.Equal(ip)
		})
	}) {
		return Address{}, fmt.Errorf("%s is another host, whose memory cannot be seen from here", u.Hostname())
	}
	port, err := net.LookupPort("tcp", cmp.Or(u.Port(), u.Scheme))
	return Address{theirs, port}, err
}
