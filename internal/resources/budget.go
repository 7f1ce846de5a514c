package resources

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

// Budget takes the cards that Ollama is pinned to, or holds open, or found by itself; or else the largest, or the RAM.
// It is never that of a card which Ollama is known not to use.
func (r *Report) Budget() Budget {
	o := r.OllamaGPU
	found := slices.DeleteFunc(slices.Clone(o.InferenceDevices), func(d Device) bool { return d.Library == "cpu" })
	switch {
	case len(o.InferenceDevices) > 0 && len(found) == 0:
		return Budget{MB: r.RAM.TotalMB, Source: "RAM, as Ollama found no GPU"}
	case len(o.pins) > 0:
		return r.sum(o.pins, "pinned GPU")
	case len(o.GPUsInUse) > 0:
		return r.sum(r.pinsOf(func(c gpu.Card) bool { return slices.Contains(o.GPUsInUse, c.Slot) }), "GPU in use")
	case len(found) > 0: // it spreads a model over the cards of one library, and logs the best first
		var pins []pin
		for _, d := range found {
			if d.Library == found[0].Library {
				pins = append(pins, pin{slot: cmp.Or(d.PCIID, d.ID), totalMB: d.totalMB})
			}
		}
		return r.sum(pins, "GPU that Ollama found")
	}
	discrete := r.pinsOf(func(c gpu.Card) bool { return !c.Integrated && c.Driver != "" && !slices.Contains(o.hidden, c.Vendor) })
	if len(discrete) == 0 {
		return Budget{MB: r.RAM.TotalMB, Source: "RAM"}
	}
	if o.Env == nil && len(discrete) > 1 {
		return r.sum([]pin{{}}, "GPU")
	}
	return r.sum([]pin{slices.MaxFunc(discrete, bySize)}, "largest GPU")
}

func bySize(a, b pin) int { return cmp.Compare(a.totalMB, b.totalMB) }

func (r *Report) pinsOf(keep func(gpu.Card) bool) (pins []pin) {
	for _, c := range r.GPUs {
		if keep(c) {
			pins = append(pins, pin{c.Slot, c.Vendor, known(c.TotalMB)})
		}
	}
	return pins
}

// sum takes a card that is not known to be the smallest that it could be. A card of the system's own memory counts only where there is no other.
func (r *Report) sum(pins []pin, what string) (b Budget) {
	shared := func(p pin) bool {
		return slices.ContainsFunc(r.GPUs, func(c gpu.Card) bool { return c.Slot == p.slot && c.Integrated })
	}
	if own := slices.DeleteFunc(slices.Clone(pins), shared); len(own) > 0 {
		pins = own
	}
	var names []string
	for _, p := range slices.Compact(slices.SortedFunc(slices.Values(pins), func(a, b pin) int { return strings.Compare(a.slot, b.slot) })) {
		could := r.pinsOf(func(c gpu.Card) bool { return !c.Integrated && (p.vendor == "" || c.Vendor == p.vendor) })
		if p.slot == "" && p.totalMB == 0 && len(could) > 0 {
			p, b.Warning = slices.MinFunc(could, bySize), "which card Ollama uses is not known, so the budget is that of the smallest that it could be; ollama_gpu says why"
		}
		if p.totalMB == 0 && shared(p) {
			p.totalMB = r.RAM.TotalMB
		} else if p.totalMB == 0 {
			return Budget{Source: "unknown", Warning: fmt.Sprintf("the memory of the %s could not be read; give budget_mb, or set the provider's vram_mb", strings.TrimSpace(what+" "+p.slot))}
		}
		b.MB, names = b.MB+p.totalMB, append(names, p.slot)
	}
	b.Source = strings.TrimSpace(what + " " + strings.Join(names, " + "))
	return b
}
