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

// Budget takes the cards that Ollama found, or is pinned to, or holds open; or else a guess, with a warning.
func (r *Report) Budget() Budget {
	o := r.OllamaGPU
	switch {
	case len(o.InferenceDevices) > 0: // the log is of the process that runs, while a unit may have changed since
		return r.ofLog()
	case len(o.pins) > 0 && o.contained: // a container has only the cards that it was given
		return r.ofOneLibrary(o.pins)
	case len(o.pins) > 0:
		return r.ofOneLibrary(slices.Concat(o.pins, r.guess()))
	case len(o.GPUsInUse) > 0:
		return r.sum(r.pinsOf(func(c gpu.Card) bool { return slices.Contains(o.GPUsInUse, c.Slot) }), "GPU in use")
	}
	if guess := r.guess(); guess != nil {
		return r.ofOneLibrary(guess)
	}
	if r.blind { // a model that the RAM holds may still spill from a card
		return Budget{Source: "unknown", Warning: "the memory of this host's GPU is not known, since its cards cannot be listed; set the provider's vram_mb"}
	}
	return Budget{MB: r.RAM.TotalMB, Source: "RAM"}
}

// ofLog takes the devices that Ollama found. Where a library's pins are among them, those stand for that library.
func (r *Report) ofLog() Budget {
	o := r.OllamaGPU
	var found []pin
	for _, d := range o.InferenceDevices {
		if d.Library != "cpu" {
			card, _ := cardPin(gpu.Inventory{Cards: r.GPUs}, d.ID)
			found = append(found, pin{slot: cmp.Or(d.PCIID, card.slot), totalMB: d.totalMB, library: d.library(), why: "GPU that Ollama found"})
		}
	}
	if len(found) == 0 {
		return Budget{MB: r.RAM.TotalMB, Source: "RAM, as Ollama found no GPU"}
	}
	held := slices.DeleteFunc(slices.Clone(o.pins), func(p pin) bool {
		return !slices.ContainsFunc(found, func(f pin) bool { return f.slot == p.slot && f.library == p.library })
	})
	unpinned := slices.DeleteFunc(found, func(f pin) bool {
		return slices.ContainsFunc(held, func(p pin) bool { return p.library == f.library })
	})
	b := r.ofOneLibrary(slices.Concat(held, unpinned))
	if len(o.pins) > 0 && len(held) == 0 {
		b.Warning = "Ollama did not find the card that it is pinned to; if the pin is new, restart it"
	}
	return b
}

// guess returns one of the discrete cards that no selector bears on, or nil.
func (r *Report) guess() []pin {
	o := r.OllamaGPU
	free := r.pinsOf(func(c gpu.Card) bool {
		isNarrowed := slices.ContainsFunc(usualLibraries[c.Vendor], func(library string) bool { return slices.Contains(o.narrowed, library) })
		return !c.Integrated && c.Driver != "" && !isNarrowed
	})
	if len(free) == 0 {
		return nil
	}
	card, why := slices.MaxFunc(free, bySize), "largest GPU"
	if o.Env == nil || o.contained {
		card, why = slices.MinFunc(free, bySize), "smallest GPU"
	}
	card.why, card.guessed = why, true
	return []pin{card}
}

// ofOneLibrary takes the roomiest, since Ollama spreads a model only over the cards of one.
// It is not known if the memory of a card that Ollama surely has is not.
func (r *Report) ofOneLibrary(pins []pin) (best Budget) {
	pins = r.preferDiscrete(pins)
	for i, first := range pins {
		b := r.sum(slices.DeleteFunc(slices.Clone(pins), func(p pin) bool { return p.library != first.library }), first.why)
		switch {
		case first.guessed:
			b.Warning = cmp.Or(b.Warning, "nothing shows that Ollama can use that card; ollama_gpu says what could not be read, and the provider's vram_mb settles it")
		case b.MB == 0:
			return b
		}
		if i == 0 || b.MB > best.MB {
			best = b
		}
	}
	return best
}

// preferDiscrete keeps a card of the system's own memory only where there is no other, as Ollama does.
func (r *Report) preferDiscrete(pins []pin) []pin {
	if own := slices.DeleteFunc(slices.Clone(pins), r.isShared); len(own) > 0 {
		return own
	}
	return pins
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

// sum takes a card that is not known to be the smallest that it could be.
func (r *Report) sum(pins []pin, what string) (b Budget) {
	pins = r.preferDiscrete(pins)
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
