package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// shape is a model's GGUF metadata, as Ollama shows it.
type shape map[string]any

func (s shape) value(key string) any  { return s[fmt.Sprint(s["general.architecture"], ".", key)] }
func (s shape) number(key string) int { return number(s.value(key)) }

// ofLayer reads a key that has one value, or one for each layer.
func (s shape) ofLayer(key string, layer int) int {
	if each, ok := s.value(key).([]any); ok && layer < len(each) {
		return number(each[layer])
	}
	return s.number(key)
}

// globalEvery says which layers see the whole context, in the architectures whose others see only a window.
var globalEvery = map[string]int{"gemma2": 2, "gptoss": 2, "gpt-oss": 2, "cohere2": 4, "gemma3": 6}

// cacheValues counts the keys and values that a context holds, or is zero if the metadata does not tell.
// Where a model has another way to save on them, it errs high.
func (s shape) cacheValues(numCtx int) (values int64) {
	window, every, recurrent := s.number("attention.sliding_window"), globalEvery[fmt.Sprint(s["general.architecture"])], s.number("full_attention_interval")
	for layer := range min(s.number("block_count"), 10_000) {
		heads := s.ofLayer("attention.head_count", layer)
		key := cmp.Or(s.number("attention.key_length"), s.number("embedding_length")/max(heads, 1))
		if s.value("attention.head_count_kv") != nil {
			heads = s.ofLayer("attention.head_count_kv", layer)
		}
		tokens := numCtx
		if recurrent > 0 && (layer+1)%recurrent != 0 {
			tokens = 0
		} else if every > 0 && window > 0 && (layer+1)%every != 0 {
			tokens = min(tokens, window+512) // and a batch
		}
		values += int64(tokens) * int64(heads) * int64(key+cmp.Or(s.number("attention.value_length"), key))
	}
	return values
}

// Budget is the memory that a model may fill, and how its server fills it.
type Budget struct {
	MB        int64 // zero: unknown
	RAMMB     int64 // the host's, if known. With no budget, a model that needs more comes last
	NumCtx    int
	CacheType string // OLLAMA_KV_CACHE_TYPE
	Parallel  int    // OLLAMA_NUM_PARALLEL
}

// Score is how a model did in understudy eval.
type Score struct{ Solved, Tasks int }

// Ranked is a model held against a budget.
type Ranked struct {
	ID         string    `json:"id"`
	SizeGB     float64   `json:"size_gb"`
	NeedsMB    int64     `json:"needs_mb"`
	Fit        string    `json:"fit"` // yes, marginal, no or unknown
	Fits       bool      `json:"fits"`
	ModifiedAt time.Time `json:"modified_at"`
	Reason     string    `json:"reason"`

	merit  []int64
	solved float64 // negative if it was not measured
}

const (
	megabyte = 1 << 20
	// headroom is for the compute buffers and the driver, which the metadata does not give.
	headroom = 1.15
)

// Rank orders the local chat models, the best first: by fit, by eval, by tool support, and by size.
// scores are by canonical name.
func Rank(installed []Installed, b Budget, scores map[string]Score) []Ranked {
	ranked := []Ranked{}
	for _, m := range installed {
		if !m.Cloud && m.Error == "" && !slices.Contains(m.Capabilities, "embedding") && (m.Capabilities == nil || slices.Contains(m.Capabilities, "completion")) {
			ranked = append(ranked, m.rank(b, scores[Canonical(m.ID)]))
		}
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return slices.Compare(b.merit, a.merit) })
	// A score can only be held against another, so those that have one change places among themselves.
	for i := range ranked {
		for j := i + 1; j < len(ranked); j++ {
			if ranked[i].solved >= 0 && ranked[j].solved > ranked[i].solved && ranked[i].Fit == ranked[j].Fit && ranked[i].Fit != "no" {
				ranked[i], ranked[j] = ranked[j], ranked[i]
			}
		}
	}
	return ranked
}

func (m Installed) rank(b Budget, score Score) Ranked {
	numCtx := min(b.NumCtx, cmp.Or(m.ContextLength, b.NumCtx))
	bytesEach := cmp.Or(map[string]float64{"q8_0": 34.0 / 32, "q4_0": 18.0 / 32}[b.CacheType], 2)
	slots := max(b.Parallel, 1)
	if m.oneSlot {
		slots = 1
	}
	cache := int64(float64(m.shape.cacheValues(numCtx)) * float64(slots) * bytesEach)
	r := Ranked{ID: m.ID, SizeGB: Gigabytes(m.SizeBytes), ModifiedAt: m.ModifiedAt, solved: -1}
	r.Reason = fmt.Sprintf("%d MB of weights and %d MB of KV cache at %d tokens", m.SizeBytes/megabyte, cache/megabyte, numCtx)
	if cache == 0 {
		cache, r.Reason = m.SizeBytes/4, fmt.Sprintf("%d MB of weights, and a guess of a quarter more, as its metadata gives no KV cache", m.SizeBytes/megabyte)
	}
	r.NeedsMB = (m.SizeBytes + cache + megabyte - 1) / megabyte
	var fit, proven, tools int64
	size := cmp.Or(int64(number(m.shape["general.parameter_count"])), m.SizeBytes)
	switch {
	case b.MB == 0 && b.RAMMB > 0 && r.NeedsMB > b.RAMMB:
		r.Fit, fit = "unknown", -r.NeedsMB
	case b.MB == 0: // the largest might not load, so the newest comes first
		r.Fit, size = "unknown", 0
	case float64(r.NeedsMB)*headroom <= float64(b.MB):
		r.Fit, r.Fits, fit = "yes", true, 2
	case r.NeedsMB <= b.MB:
		r.Fit, r.Fits, fit = "marginal", true, 1
	default:
		r.Fit, fit = "no", -r.NeedsMB // the least that spills
	}
	if slices.Contains(m.Capabilities, "tools") {
		r.Reason, tools = r.Reason+"; calls tools", 1
	}
	if score.Tasks > 0 {
		r.Reason += fmt.Sprintf("; solved %d of %d in understudy eval", score.Solved, score.Tasks)
		if r.solved = float64(score.Solved) / float64(score.Tasks); r.solved >= 0.5 {
			proven = 1
		} else if score.Solved == 0 {
			proven = -1
		}
	}
	r.merit = []int64{fit, proven, tools, size}
	return r
}

// Gigabytes counts as Ollama does, to two places.
func Gigabytes(bytes int64) float64 { return math.Round(float64(bytes)/1e7) / 100 }
