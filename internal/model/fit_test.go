package model

import (
	"fmt"
	"slices"
	"testing"

	. "understudy/internal/dev/testkit"
)

func installed(id string, weightsMB int64, kvHeads float64, abilities ...string) Installed {
	return Installed{ID: id, SizeBytes: weightsMB << 20, ContextLength: 32768, Capabilities: append(abilities, "completion"), shape: shape{
		"general.architecture": "llama", "llama.block_count": 32.0, "llama.embedding_length": 4096.0, "llama.attention.head_count": 32.0, "llama.attention.head_count_kv": kvHeads,
	}}
}

func TestTheCacheComesFromTheMetadata(t *testing.T) {
	needs := func(m Installed, b Budget) int64 { return Rank([]Installed{m}, b, nil)[0].NeedsMB }
	m := installed("a", 0, 8) // Llama 3 8B, whose cache takes 128 KiB a token
	Equal(t, []int64{needs(m, Budget{NumCtx: 8192}), needs(m, Budget{NumCtx: 1 << 20}), needs(m, Budget{NumCtx: 8192, Parallel: 2}), needs(m, Budget{NumCtx: 8192, CacheType: "q8_0"})},
		[]int64{1024, 4096, 2048, 544})
	m.shape["llama.attention.head_count_kv"] = slices.Repeat([]any{0.0, 0.0, 0.0, 8.0}, 8)
	Equal(t, needs(m, Budget{NumCtx: 8192}), 256)
	m.shape = shape{"general.architecture": "gptoss", "gptoss.block_count": 24.0, "gptoss.attention.head_count_kv": 8.0, "gptoss.attention.key_length": 64.0, "gptoss.attention.sliding_window": 128.0}
	Equal(t, needs(m, Budget{NumCtx: 8192}), 192+15)
	Equal(t, needs(Installed{SizeBytes: 400 << 20}, Budget{NumCtx: 8192}), 500)
}

func TestTheRAMOrdersModelsButGivesNoYes(t *testing.T) {
	var got []string
	for _, r := range Rank([]Installed{installed("huge", 40000, 8), installed("small", 1000, 8)}, Budget{RAMMB: 16000, NumCtx: 8192}, nil) {
		got = append(got, fmt.Sprint(r.ID, " ", r.Fit, " ", r.Fits))
	}
	Equal(t, got, []string{"small unknown false", "huge unknown false"})
}

func TestRank(t *testing.T) {
	models := []Installed{
		installed("small", 1000, 8, "tools"), installed("old-attention", 4000, 32, "tools"), installed("no-tools", 5000, 8), installed("mid:latest", 4500, 8, "tools"),
		installed("tight", 6500, 8, "tools"), installed("huge", 40000, 8, "tools"), {ID: "embed", Capabilities: []string{"embedding"}}, {ID: "far", Cloud: true},
	}
	order := func(mb int64, scores map[string]Score) (ids []string) {
		for _, r := range Rank(models, Budget{MB: mb, NumCtx: 8192}, scores) {
			ids = append(ids, r.ID+" "+r.Fit)
		}
		return ids
	}
	Equal(t, order(8000, nil), []string{"mid:latest yes", "small yes", "no-tools yes", "tight marginal", "old-attention no", "huge no"})
	Equal(t, order(8000, map[string]Score{"no-tools": {20, 32}, "huge": {32, 32}})[0], "no-tools yes")
	Equal(t, order(8000, map[string]Score{"small": {9, 32}, "mid": {4, 32}})[:2], []string{"small yes", "mid:latest yes"})
	Equal(t, order(8000, map[string]Score{"mid": {0, 32}})[2], "mid:latest yes")
	Equal(t, []string{order(500, nil)[0], order(0, nil)[0]}, []string{"small no", "small unknown"})
	Equal(t, []bool{Same("Qwen3", "registry.ollama.ai/library/qwen3:latest"), Same("qwen3", "qwen3:8b"), Same("", "a")}, []bool{true, false, false})
}
