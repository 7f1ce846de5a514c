package memory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"understudy/gpu"
)

// selector is a variable that narrows the cards of some of Ollama's libraries.
type selector struct {
	name      string
	vendor    string // "" for any
	libraries []string
}

// Of two for one library, the first that is set decides: it counts among those that the other leaves.
var selectors = []selector{
	{"CUDA_VISIBLE_DEVICES", gpu.NVIDIA, []string{"cuda"}},
	{"NVIDIA_VISIBLE_DEVICES", gpu.NVIDIA, []string{"cuda"}}, // a container's
	{"HIP_VISIBLE_DEVICES", gpu.AMD, []string{"rocm"}},
	{"GPU_DEVICE_ORDINAL", gpu.AMD, []string{"rocm"}},
	{"ROCR_VISIBLE_DEVICES", gpu.AMD, []string{"rocm"}},
	{"GGML_VK_VISIBLE_DEVICES", "", []string{"vulkan"}},
	{"ONEAPI_DEVICE_SELECTOR", gpu.Intel, []string{"sycl", "oneapi"}},
}

var sizingVariables = []string{"CUDA_DEVICE_ORDER", "OLLAMA_KV_CACHE_TYPE", "OLLAMA_NUM_PARALLEL"}

// pin is one card that a selector names.
type pin struct {
	slot    string // "" if it could not be resolved
	vendor  string
	totalMB int64 // zero: unknown
	library string
}

func (o *OllamaGPU) resolve(env map[string]string, host gpu.Inventory) {
	if env == nil {
		return
	}
	o.Env, o.PinnedIndices, o.PinnedSlots = map[string]string{}, []int{}, []string{}
	for _, name := range sizingVariables {
		if env[name] != "" {
			o.Env[name] = env[name]
		}
	}
	var decided []string
	for _, s := range selectors {
		value := env[s.name]
		if value == "" {
			continue
		}
		if o.Env[s.name] = value; slices.Contains(decided, s.libraries[0]) || value == "all" || value == "void" || strings.HasSuffix(value, "*") || strings.HasSuffix(value, ":gpu") {
			continue
		}
		decided = append(decided, s.libraries[0])
		ids := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", ;", r) })
		for i, id := range ids {
			if id = id[strings.LastIndexByte(id, ':')+1:]; id == "-1" || id == "none" { // after level_zero:
				o.Notes = append(o.Notes, fmt.Sprintf("%s=%s hides the cards from there on", s.name, value))
				o.hidden = append(o.hidden, s.vendor)
				break
			}
			if n, err := strconv.Atoi(id); err == nil {
				o.PinnedIndices = append(o.PinnedIndices, n)
			}
			p, found := o.locate(s, id, i, len(ids), host)
			p.library = s.libraries[0]
			if o.pins = append(o.pins, p); !found {
				o.Notes = append(o.Notes, fmt.Sprintf("which card %s in %s names is not known, since that library counts in an order of its own", id, s.name))
			} else if p.slot != "" && !slices.Contains(o.PinnedSlots, p.slot) {
				o.PinnedSlots = append(o.PinnedSlots, p.slot)
			}
		}
	}
	if slices.Sort(o.PinnedSlots); len(o.PinnedSlots) == 0 && len(o.pins) > 0 {
		o.PinnedSlots = nil
	}
}

// locate resolves the nth of a selector's ids. A number is never taken for a place in the host's list, unless that can be the only meaning.
func (o *OllamaGPU) locate(s selector, id string, n, of int, host gpu.Inventory) (pin, bool) {
	if p, found := cardPin(host, id); found {
		return p, true
	}
	// The log lists only what the selector left, under numbers that some versions count anew.
	logged := slices.DeleteFunc(slices.Clone(o.InferenceDevices), func(d Device) bool { return !slices.Contains(s.libraries, strings.ToLower(d.Library)) })
	i := slices.IndexFunc(logged, func(d Device) bool { return d.FilterID == id || d.FilterID == "" && d.ID == id })
	if len(logged) <= of {
		i = min(n, len(logged)-1)
	}
	if i >= 0 {
		if p, found := cardPin(host, logged[i].ID); found {
			return p, true
		}
		return pin{slot: logged[i].PCIID, vendor: s.vendor, totalMB: logged[i].totalMB}, true
	}
	cards := slices.DeleteFunc(slices.Clone(host.Cards), func(c gpu.Card) bool { return s.vendor != "" && c.Vendor != s.vendor })
	bySlot := s.name == "NVIDIA_VISIBLE_DEVICES" || s.vendor == gpu.NVIDIA && o.Env["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID" && o.Env["NVIDIA_VISIBLE_DEVICES"] == ""
	if index, err := strconv.Atoi(id); err == nil && index >= 0 && index < len(cards) && (len(cards) == 1 || bySlot) {
		return cardPin(host, cards[index].Slot)
	}
	return pin{vendor: s.vendor}, false
}

func cardPin(host gpu.Inventory, id string) (pin, bool) {
	card, slice, err := host.Find(id)
	if slice != nil {
		card.TotalMB = slice.TotalMB
	}
	return pin{slot: card.Slot, vendor: card.Vendor, totalMB: known(card.TotalMB)}, err == nil
}

func known(mb *int64) int64 {
	if mb == nil {
		return 0
	}
	return *mb
}
