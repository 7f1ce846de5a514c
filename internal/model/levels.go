package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ollama/ollama/api"
	ollamamodel "github.com/ollama/ollama/types/model"

	"understudy/internal/config"
)

// Levels are the values of think that an Ollama's model tells apart, the least first. One that cannot think has none.
type Levels []config.Think

// levelsOf returns what Ollama lists. Where it lists nothing, that is all that it would accept.
func levelsOf(shown *api.ShowResponse) (levels Levels) {
	switch {
	case !slices.Contains(shown.Capabilities, ollamamodel.CapabilityThinking):
		return nil
	case shown.Thinking.Valid():
		for _, value := range shown.Thinking.Values {
			levels = append(levels, config.Think(fmt.Sprint(value)))
		}
		return levels
	case slices.Contains([]string{"gptoss", "gpt-oss"}, shown.Details.Family): // told to stop, it gives empty replies
		return Levels{"low", "medium", "high"}
	}
	return Levels{"false", "true", "low", "medium", "high", "max"}
}

// Choices returns the values that Check takes.
func (l Levels) Choices() []string {
	choices := []string{"false", "true"}
	for _, level := range l {
		if !slices.Contains(choices, string(level)) {
			choices = append(choices, string(level))
		}
	}
	return choices
}

// Check refuses a level that the model lacks, in whose place Ollama would use the default unsaid. An error starts with the key.
func (l Levels) Check(think config.Think, model string) error {
	switch {
	case think == "" || slices.Contains(l.Choices(), string(think)):
		return nil
	case l == nil:
		return fmt.Errorf("think is %q, but the model %q cannot think; leave it out", think, model)
	}
	return fmt.Errorf("think is %q, but the model %q takes only %s", think, model, strings.Join(l.Choices(), ", "))
}

// value returns what to send for a setting that passed Check. For a model that cannot stop thinking, false is its least.
func (l Levels) value(think config.Think) *api.ThinkValue {
	if think == "" || l == nil { // a model that cannot think is an error to ask
		return nil
	}
	if think == "false" && !slices.Contains(l, think) {
		think = l[0]
	}
	return &api.ThinkValue{Value: think.Value()}
}
