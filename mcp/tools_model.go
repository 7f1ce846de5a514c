package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/text/schema"
)

// generation is the arguments that choose a model and shape its reply.
type generation struct {
	Model       string         `json:"model,omitempty"`
	Provider    string         `json:"provider,omitempty" rare:"true"`
	NumCtx      int            `json:"num_ctx,omitempty" rare:"true"`
	Temperature *float64       `json:"temperature,omitempty" rare:"true"`
	Think       config.Think   `json:"think,omitempty" rare:"true"`
	TopP        *float64       `json:"top_p,omitempty" rare:"true"`
	Seed        *int           `json:"seed,omitempty" rare:"true"`
	Stop        []string       `json:"stop,omitempty" rare:"true"`
	Options     config.Options `json:"options,omitempty" rare:"true"`
}

func (g generation) params() model.Params {
	return model.Params{Model: g.Model, NumCtx: g.NumCtx, Temperature: g.Temperature, Think: g.Think, TopP: g.TopP, Seed: g.Seed, Stop: g.Stop, Options: g.Options}
}

func (g generation) choice(n concurrency) app.ModelChoice {
	return app.ModelChoice{Provider: g.Provider, Params: g.params(), Concurrency: int(n)}
}

// responseFormat is "json" or a schema.
type responseFormat struct{ json.RawMessage }

func (responseFormat) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema.Enum("json"), {Type: "object"}}}
}

type replyArgs struct {
	Format    responseFormat `json:"response_format,omitzero" jsonschema:"json, or a JSON schema for the reply"`
	MaxTokens int            `json:"max_tokens,omitempty"`
	generation
}

func (a replyArgs) ask(ctx context.Context, c *app.Call, messages []model.Message) (*model.Answer, error) {
	choice := a.choice(0)
	choice.Params.MaxTokens = a.MaxTokens
	req := model.Request{Messages: messages}
	if string(a.Format.RawMessage) != "null" {
		req.Format = a.Format.RawMessage
	}
	return c.Ask(ctx, choice, req)
}

func oneTurn(system, prompt string) []model.Message {
	if system == "" {
		return []model.Message{{Role: model.User, Content: prompt}}
	}
	return []model.Message{{Role: model.System, Content: system}, {Role: model.User, Content: prompt}}
}

type chatArgs struct {
	Messages []struct {
		Role    model.Role `json:"role" jsonschema:"system, user or assistant"`
		Content string     `json:"content"`
	} `json:"messages"`
	replyArgs
}

type completeArgs struct {
	Prompt string `json:"prompt"`
	System string `json:"system,omitempty"`
	replyArgs
}

type completion struct {
	Text         string      `json:"text"`
	Thinking     string      `json:"thinking,omitempty"`
	FinishReason string      `json:"finish_reason"`
	Usage        model.Usage `json:"usage"`
}

func modelTools() []tool {
	return []tool{
		define("chat", reads, "Continue a conversation with a local model. Not for work on the project, since it has no tools and sees no files: use run_local_agent.",
			func(ctx context.Context, c *app.Call, args chatArgs) (*model.Answer, error) {
				var messages []model.Message
				for _, m := range args.Messages {
					messages = append(messages, model.Message{Role: m.Role, Content: m.Content})
				}
				return args.ask(ctx, c, messages)
			}).slow(),
		define("complete", reads, "Have a local model answer one prompt. Not for files, which it cannot see: use summarize.",
			func(ctx context.Context, c *app.Call, args completeArgs) (*completion, error) {
				if args.Prompt == "" {
					return nil, errors.New("the prompt is empty")
				}
				answer, err := args.ask(ctx, c, oneTurn(args.System, args.Prompt))
				if err != nil {
					return nil, err
				}
				return &completion{answer.Content, answer.Thinking, answer.FinishReason, answer.Usage}, nil
			}).slow(),
	}
}
