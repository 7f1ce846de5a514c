package modeltest

import (
	"fmt"
	"strings"

	"github.com/ollama/ollama/api"
)

// Prompt returns a request's last message.
func Prompt(req api.ChatRequest) string { return req.Messages[len(req.Messages)-1].Content }

// Finder replies as a reader that never errs: it quotes a fact if its prompt holds that, but with a wrong line number.
// Of any other prompt it has a little to say, so that notes pile up and must be merged.
func Finder(fact string) func(api.ChatRequest) Turn {
	return func(req api.ChatRequest) Turn {
		if strings.Contains(Prompt(req), fact) {
			return Turn{Say: fmt.Sprintf(`{"quotes":[{"line":1,"quote":%q}],"answer":"It is there."}`, fact)}
		}
		return Turn{Say: `{"quotes":[],"answer":"` + strings.Repeat("The requests were served as usual. ", 6) + `"}`}
	}
}
