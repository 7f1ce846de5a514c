// Package gpu finds this host's graphics cards, and describes some as what a container needs to use them.
// A card is known by its PCI address, since no two tools count cards in the same order.
package gpu

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"
)

// Host is a machine to look at. The zero Host is this one.
type Host struct {
	// Root, if set, stands for "/", and NVML is then not asked.
	Root string

	nvml    func() ([]Card, error)
	regions func(node, driver string) ([]byte, error)
}

// The vendors whose cards are found.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
	Intel  = "intel"
)

// Card is one GPU. A figure that could not be read is nil.
type Card struct {
	Index         int       `json:"index"` // in order of PCI address; no selector counts so
	CardN         *int      `json:"cardN"` // of /dev/dri/cardN
	Name          string    `json:"name"`
	UUID          string    `json:"uuid,omitempty"`
	Vendor        string    `json:"vendor"`
	Driver        string    `json:"driver"`
	DriverVersion string    `json:"driverVersion,omitempty"`
	Slot          string    `json:"pciSlot"`
	Integrated    bool      `json:"integrated"` // its memory is the system's
	TotalMB       *int64    `json:"totalMB"`
	UsedMB        *int64    `json:"usedMB"`
	FreeMB        *int64    `json:"freeMB"`
	Processes     []Process `json:"processes"`
	Nodes         []string  `json:"deviceNodes"`
	MIG           []Slice   `json:"mig,omitempty"`
}

// Process is one that uses a card.
type Process struct {
	PID    int    `json:"pid"`
	Name   string `json:"name,omitempty"`
	UsedMB *int64 `json:"usedMB,omitempty"`
}

// Slice is a MIG device: a part of a card, with memory of its own.
type Slice struct {
	UUID    string `json:"uuid"`
	Name    string `json:"name"`
	TotalMB *int64 `json:"totalMB"`

	gpuInstance, computeInstance int
}

// Inventory is what Discover found, and a sentence on each thing that it could not read.
type Inventory struct {
	Cards  []Card
	Unread []string
	// Blind is set if no card was found where one could not be seen, as on macOS and Windows.
	Blind bool
}

// patience is how long each source has. A card that sleeps may take seconds to wake.
var patience = 5 * time.Second

// Discover asks sysfs, NVML and the processes side by side, and never waits long for any.
func (h Host) Discover(ctx context.Context) Inventory {
	nvml := h.nvml
	if nvml == nil && h.Root == "" {
		nvml = readNVML
	} else if nvml == nil {
		nvml = func() ([]Card, error) { return nil, errNoNVML }
	}
	fromSysfs, fromNVML, clients := ask(ctx, h, "sysfs", h.readSysfs), ask(ctx, h, "NVML", nvml), ask(ctx, h, "clients", h.readClients)
	var inv Inventory
	cards, err := fromSysfs()
	if inv.Cards = slices.Clone(cards); err != nil {
		inv.Unread = append(inv.Unread, "sysfs: "+err.Error())
	}
	_, noWSL := os.Stat(h.path("dev/dxg")) // WSL shows no card in sysfs
	unlisted := err != nil || noWSL == nil
	cards, err = fromNVML()
	if err != nil && (err != errNoNVML || slices.ContainsFunc(inv.Cards, func(c Card) bool { return c.Vendor == NVIDIA })) { //nolint:errorlint // it is never wrapped
		inv.Unread = append(inv.Unread, "the memory and processes of NVIDIA's cards: "+err.Error())
	}
	for _, card := range cards {
		inv.join(card)
	}
	inv.Blind = unlisted && len(inv.Cards) == 0
	slices.SortFunc(inv.Cards, func(a, b Card) int { return strings.Compare(a.Slot, b.Slot) })
	using, err := clients()
	if err != nil && slices.ContainsFunc(inv.Cards, func(c Card) bool { return c.Vendor != NVIDIA }) {
		inv.Unread = append(inv.Unread, "the processes on AMD's and Intel's cards: "+err.Error())
	}
	for i := range inv.Cards {
		c := &inv.Cards[i]
		c.Index, c.Processes, c.Nodes = i, append(append([]Process{}, c.Processes...), using[c.Slot]...), append([]string{}, c.Nodes...)
		for j, p := range c.Processes {
			c.Processes[j].Name = h.text("proc", strconv.Itoa(p.PID), "comm")
		}
		if c.Driver == "" {
			inv.Unread = append(inv.Unread, fmt.Sprintf("%s at %s has no driver", c.Name, c.Slot))
		} else if c.TotalMB == nil && !c.Integrated && c.Vendor != NVIDIA {
			inv.Unread = append(inv.Unread, fmt.Sprintf("the memory of %s: its driver, %s, does not tell it to this user", c.Slot, c.Driver))
		}
	}
	return inv
}

func ask[T any](ctx context.Context, h Host, source string, read func() (T, error)) (wait func() (T, error)) {
	var result T
	failure := make(chan error, 1)
	go func() {
		var err error
		result, err = bounded.Call(ctx, source+" "+h.Root, patience, read)
		failure <- err
	}()
	return func() (T, error) {
		err := <-failure
		return result, err
	}
}

// join prefers what NVML says of a card. One that sysfs lacks, as under WSL, is added.
func (inv *Inventory) join(card Card) {
	i := slices.IndexFunc(inv.Cards, func(c Card) bool { return c.Slot == card.Slot })
	if i < 0 {
		inv.Cards = append(inv.Cards, card)
		return
	}
	old := inv.Cards[i]
	card.CardN, card.Name, card.UUID = old.CardN, cmp.Or(card.Name, old.Name), cmp.Or(card.UUID, old.UUID)
	card.Nodes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Nodes, card.Nodes))))
	inv.Cards[i] = card
}

var slotForm = lazy.Compile(`^(?:pci[:@])?(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?$`)

// Slot returns a PCI address as the kernel writes it, from the forms of lspci and nvidia-smi too, or else "".
func Slot(address string) string {
	m := slotForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(address)))
	if m == nil {
		return ""
	}
	domain, _ := strconv.ParseUint(m[1], 16, 32)
	return fmt.Sprintf("%04x:%s%s", domain, m[2], cmp.Or(m[3], ".0"))
}

// Find returns the card with a PCI address or a UUID, and the slice if the UUID is one's. As for CUDA, a UUID's start will do if only one has it.
func (inv Inventory) Find(id string) (card Card, slice *Slice, err error) {
	var known []string
	found, start := 0, strings.ToLower(strings.TrimSpace(id))
	is := func(uuid string) bool {
		return len(start) > len("GPU-") && strings.HasPrefix(strings.ToLower(uuid), start)
	}
	for _, c := range inv.Cards {
		if c.Slot == Slot(id) || is(c.UUID) {
			card, found = c, found+1
		}
		known = append(known, strings.Join(strings.Fields(fmt.Sprintf("%s %s (%s)", c.Slot, c.UUID, c.Name)), " "))
		for _, s := range c.MIG {
			if known = append(known, s.UUID); is(s.UUID) {
				card, slice, found = c, &s, found+1
			}
		}
	}
	switch {
	case found == 1:
		return card, slice, nil
	case len(known) == 0:
		return card, nil, fmt.Errorf("there is no GPU %q: this host has none%s", id, strings.Join(append([]string{""}, inv.Unread...), "; not read: "))
	case found > 1:
		return card, nil, fmt.Errorf("%q is the start of several UUIDs; this host has %s", id, strings.Join(known, ", "))
	}
	return card, nil, fmt.Errorf("there is no GPU %q; give a PCI address or a UUID, of these: %s", id, strings.Join(known, ", "))
}

func (h Host) path(names ...string) string {
	return filepath.Join(cmp.Or(h.Root, "/"), filepath.Join(names...))
}

// text returns a small file's content, or "" if it cannot be read.
func (h Host) text(names ...string) string {
	data, _ := os.ReadFile(h.path(names...))
	return strings.TrimSpace(string(data))
}

// field returns the value on a line of the form "key: value".
func field(lines, key string) string {
	for line := range strings.Lines(lines) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
