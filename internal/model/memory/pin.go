package memory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"understudy/gpu"
	"understudy/internal/text/lazy"
)

// selector is a variable that narrows the cards of one of Ollama's libraries, and of no other.
type selector struct {
	name     string
	vendor   string // "" for any
	library  string
	borrowed bool // the variable is another library's, and this one obeys only numbers in it
}

// Of two for one library, the first that is set decides: it counts among those that the other leaves.
var selectors = []selector{
	{name: "CUDA_VISIBLE_DEVICES", vendor: gpu.NVIDIA, library: "cuda"},
	{name: "NVIDIA_VISIBLE_DEVICES", vendor: gpu.NVIDIA, library: "cuda"}, // a container's
	{name: "HIP_VISIBLE_DEVICES", vendor: gpu.AMD, library: "rocm"},
	{name: "GPU_DEVICE_ORDINAL", vendor: gpu.AMD, library: "rocm"},
	{name: "ROCR_VISIBLE_DEVICES", vendor: gpu.AMD, library: "rocm"},
	{name: "CUDA_VISIBLE_DEVICES", vendor: gpu.AMD, library: "rocm", borrowed: true},
	{name: "GGML_VK_VISIBLE_DEVICES", library: "vulkan"},
	{name: "ONEAPI_DEVICE_SELECTOR", vendor: gpu.Intel, library: "sycl"},
}

// usualLibraries are those by which Ollama reaches each vendor's cards.
var usualLibraries = map[string][]string{gpu.NVIDIA: {"cuda"}, gpu.AMD: {"rocm"}, gpu.Intel: {"vulkan", "sycl"}}

// library returns the device's, as a selector names it.
func (d Device) library() string {
	return strings.Replace(strings.ToLower(d.Library), "oneapi", "sycl", 1)
}

var sizingVariables = []string{"CUDA_DEVICE_ORDER", "OLLAMA_KV_CACHE_TYPE", "OLLAMA_NUM_PARALLEL"}

// pin is one card that Ollama may use.
type pin struct {
	slot    string // "" if it could not be resolved
	vendor  string
	totalMB int64 // zero: unknown
	library string
	why     string // what shows that it may, for a Budget's source
	guessed bool   // nothing does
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
	for _, s := range selectors {
		value := env[s.name]
		if value == "" {
			continue
		}
		o.Env[s.name] = value
		if !slices.Contains(o.narrowed, s.library) && !namesAll(value) && o.heeds(s, value, host) {
			o.narrowed = append(o.narrowed, s.library)
			o.follow(s, value, host)
		}
	}
	if slices.Sort(o.PinnedSlots); len(o.PinnedSlots) == 0 && len(o.pins) > 0 {
		o.PinnedSlots = nil
	}
}

func namesAll(value string) bool {
	return value == "all" || value == "void" || strings.HasSuffix(value, "*") || strings.HasSuffix(value, ":gpu")
}

var numbers = lazy.Compile(`^[-\d, ]+$`)

// heeds reports whether a selector may have any card to act on.
func (o *OllamaGPU) heeds(s selector, value string, host gpu.Inventory) bool {
	isLogged, isPresent := len(o.loggedFor(s)) > 0, len(s.cardsIn(host)) > 0
	if s.borrowed {
		return numbers.MatchString(value) && (isLogged || isPresent && len(o.InferenceDevices) == 0)
	}
	return isLogged || isPresent || len(host.Cards) == 0 // then they may only be out of sight
}

// follow pins the cards that a selector names.
func (o *OllamaGPU) follow(s selector, value string, host gpu.Inventory) {
	ids := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", ;", r) })
	for i, id := range ids {
		id = id[strings.LastIndexByte(id, ':')+1:] // after level_zero:
		index, err := strconv.Atoi(id)
		if s.borrowed && (index < 0 || len(o.loggedFor(s)) == 0 && index >= len(s.cardsIn(host))) {
			return // it was meant for the other library's cards
		}
		if id == "-1" || id == "none" {
			o.Notes = append(o.Notes, fmt.Sprintf("%s=%s hides the cards from there on", s.name, value))
			return
		}
		if err == nil && !slices.Contains(o.PinnedIndices, index) {
			o.PinnedIndices = append(o.PinnedIndices, index)
		}
		p, found := o.locate(s, id, i, len(ids), host)
		p.library, p.why = s.library, "pinned GPU"
		o.pins = append(o.pins, p)
		if !found {
			o.Notes = append(o.Notes, fmt.Sprintf("which card %s in %s names is not known, since %s counts in an order of its own", id, s.name, s.library))
		} else if p.slot != "" && !slices.Contains(o.PinnedSlots, p.slot) {
			o.PinnedSlots = append(o.PinnedSlots, p.slot)
		}
	}
}

// loggedFor returns the devices that Ollama found through a selector's library.
func (o *OllamaGPU) loggedFor(s selector) []Device {
	return slices.DeleteFunc(slices.Clone(o.InferenceDevices), func(d Device) bool { return d.library() != s.library })
}

// cardsIn returns the host's cards that a selector could name.
func (s selector) cardsIn(host gpu.Inventory) []gpu.Card {
	return slices.DeleteFunc(slices.Clone(host.Cards), func(c gpu.Card) bool { return s.vendor != "" && c.Vendor != s.vendor })
}

// locate resolves the nth of a selector's ids. A number is never taken for a place in the host's list, unless that can be the only meaning.
func (o *OllamaGPU) locate(s selector, id string, n, of int, host gpu.Inventory) (pin, bool) {
	if p, found := cardPin(host, id); found {
		return p, true
	}
	// The log lists only what the selector left, under numbers that some versions count anew.
	logged := o.loggedFor(s)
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
	cards := s.cardsIn(host)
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
