package model

import (
	"slices"

	"github.com/ollama/ollama/api"
)

// serialFamilies follows the list in Ollama's server/sched.go, which its API does not tell.
var serialFamilies = []string{
	"lfm2", "lfm2moe", "mllama", "nemotron_h", "nemotron_h_moe", "nemotron_h_omni",
	"qwen35", "qwen35moe", "qwen3next", "qwen3vl", "qwen3vlmoe",
}

// hasOneSlot reports whether Ollama makes a model's replies one at a time, whatever OLLAMA_NUM_PARALLEL says.
// Its MLX runner, which serves safetensors, always does.
func hasOneSlot(details api.ModelDetails) bool {
	return details.Format == "safetensors" || slices.Contains(serialFamilies, details.Family)
}
