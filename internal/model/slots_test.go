package model_test

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

func TestSomeModelsHaveOneSlot(t *testing.T) {
	const cacheMB = 2 // for one slot: 1,024 tokens of 512 keys and 512 values, at two bytes each
	const info = `"model_info":{"general.architecture":"a","general.parameter_count":3000,
		"a.block_count":1,"a.attention.head_count":4,"a.attention.key_length":128}`
	for details, slots := range map[string]int{
		`{"family":"qwen3","format":"gguf"}`:         4,
		`{"family":"qwen35","format":"gguf"}`:        1,
		`{"family":"gemma4","format":"safetensors"}`: 1,
	} {
		p := serveOllama(t, `{"details":`+details+`,`+info+`}`, hello)
		p.MaxConcurrent = 4
		m, err := model.Open(t.Context(), p, model.Params{})
		Check(t, err)
		Equal(t, m.Info().Slots, slots)
		Equal(t, m.Info().Parameters, 3000)
		installed, err := model.List(t.Context(), p)
		Check(t, err)
		Equal(t, model.Rank(installed, model.Budget{NumCtx: 1024, Parallel: 4}, nil)[0].NeedsMB, int64(slots*cacheMB))
	}
}
