package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"understudy/gpu"
)

// Budget is the memory that Ollama can fill. With MB zero it is not known.
type Budget struct {
	MB      int64
	Source  string
	Warning string
}

// Budget takes the cards that Ollama is pinned to, or found by itself, or holds open; or else a guess, with a warning.
func (r *Report) Budget() Budget {
	o, pins := r.OllamaGPU, r.OllamaGPU.pins
	var found []pin
	for _, d := range o.InferenceDevices {
		if d.Library != "cpu" {
			p, _ := cardPin(gpu.Inventory{Cards: r.GPUs}, d.ID)
			found = append(found, pin{slot: cmp.Or(d.PCIID, p.slot), totalMB: d.totalMB, library: d.Library})
		}
	}
	if len(found) > 0 { // the log is of the process that runs, while a unit may have changed since
		pins = slices.DeleteFunc(slices.Clone(pins), func(p pin) bool { return !slices.ContainsFunc(found, func(f pin) bool { return f.slot == p.slot }) })
	}
	switch {
	case len(o.InferenceDevices) > 0 && len(found) == 0:
		return Budget{MB: r.RAM.TotalMB, Source: "RAM, as Ollama found no GPU"}
	case len(pins) > 0:
		return r.ofOneLibrary(pins, "pinned GPU")
	case len(found) > 0:
		b := r.ofOneLibrary(found, "GPU that Ollama found")
		if len(o.pins) > 0 {
			b.Warning = "Ollama did not find the card that it is pinned to; if the pin is new, restart it"
		}
		return b
	case len(o.GPUsInUse) > 0:
		return r.sum(r.pinsOf(func(c gpu.Card) bool { return slices.Contains(o.GPUsInUse, c.Slot) }), "GPU in use")
	}
	discrete := r.pinsOf(func(c gpu.Card) bool { return !c.Integrated && c.Driver != "" && !slices.Contains(o.hidden, c.Vendor) })
	if len(discrete) == 0 {
		return Budget{MB: r.RAM.TotalMB, Source: "RAM"}
	}
	b := r.sum([]pin{slices.MaxFunc(discrete, bySize)}, "largest GPU")
	if o.Env == nil || o.contained {
		b = r.sum([]pin{slices.MinFunc(discrete, bySize)}, "smallest GPU")
	}
	b.Warning = cmp.Or(b.Warning, "nothing shows that Ollama can use that card; ollama_gpu says what could not be read, and the provider's vram_mb settles it")
	return b
}

// ofOneLibrary takes the roomiest, since Ollama spreads a model only over the cards of one.
func (r *Report) ofOneLibrary(pins []pin, what string) (best Budget) {
	for i, first := range pins {
		b := r.sum(slices.DeleteFunc(slices.Clone(pins), func(p pin) bool { return p.library != first.library }), what)
		if i == 0 || b.MB > best.MB && !r.isShared(first) {
			best = b
		}
	}
	return best
}

func (r *Report) isShared(p pin) bool {
	return slices.ContainsFunc(r.GPUs, func(c gpu.Card) bool { return c.Slot == p.slot && c.Integrated })
}

func bySize(a, b pin) int { return cmp.Compare(a.totalMB, b.totalMB) }

func (r *Report) pinsOf(keep func(gpu.Card) bool) (pins []pin) {
	for _, c := range r.GPUs {
		if keep(c) {
			pins = append(pins, pin{slot: c.Slot, vendor: c.Vendor, totalMB: known(c.TotalMB)})
		}
	}
	return pins
}

// sum takes a card that is not known to be the smallest that it could be. A card of the system's own memory counts only where there is no other.
func (r *Report) sum(pins []pin, what string) (b Budget) {
	if own := slices.DeleteFunc(slices.Clone(pins), r.isShared); len(own) > 0 {
		pins = own
	}
	var names []string
	for _, p := range slices.Compact(slices.SortedFunc(slices.Values(pins), func(a, b pin) int { return strings.Compare(a.slot, b.slot) })) {
		could := r.pinsOf(func(c gpu.Card) bool { return !c.Integrated && (p.vendor == "" || c.Vendor == p.vendor) })
		if p.slot == "" && p.totalMB == 0 && len(could) > 0 {
			p, b.Warning = slices.MinFunc(could, bySize), "which card Ollama uses is not known, so the budget is that of the smallest that it could be; ollama_gpu says why"
		}
		if p.totalMB == 0 && r.isShared(p) {
			p.totalMB = r.RAM.TotalMB
		} else if p.totalMB == 0 {
			return Budget{Source: "unknown", Warning: fmt.Sprintf("the memory of the %s could not be read; set the provider's vram_mb", strings.TrimSpace(what+" "+p.slot))}
		}
		b.MB, names = b.MB+p.totalMB, append(names, p.slot)
	}
	b.Source = strings.TrimSpace(what + " " + strings.Join(names, " + "))
	return b
}
