package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/state/output"
	"understudy/internal/text/schema"
)

// schemaTools gives tools to a model that was not trained on any: the server
// samples every reply to a schema that admits one call, or the final answer.
type schemaTools struct {
	Model
	native *atomic.Bool // until the server says otherwise
}

func newSchemaTools(m Model, callsTools bool) Model {
	s := schemaTools{m, &atomic.Bool{}}
	s.native.Store(callsTools)
	return s
}

type answer struct {
	Answer string `json:"answer"`
}

var answerTool = Tool{Name: "final_answer", Description: "End the task, and report the outcome.", Input: schema.For[answer]().Schema}

// spokenCall is a Call as such a model writes it.
type spokenCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

func (m schemaTools) Chat(ctx context.Context, req Request) (Reply, error) {
	if len(req.Tools) == 0 || m.native.Load() {
		reply, err := m.Model.Chat(ctx, req)
		if len(req.Tools) == 0 || !errors.Is(err, errNoTools) {
			return reply, err
		}
		m.native.Store(false)
	}
	tools := append(slices.Clip(req.Tools), answerTool)
	reply, err := m.Model.Chat(ctx, Request{Messages: spell(req.Messages, tools), Format: FormatOf(oneCallOf(tools))})
	var (
		call  spokenCall
		final answer
	)
	switch {
	case err != nil || reply.CutOff || json.Unmarshal([]byte(reply.Content), &call) != nil || call.Tool == "":
	case call.Tool == answerTool.Name && json.Unmarshal(call.Arguments, &final) == nil:
		reply.Content = final.Answer
	default:
		reply.Content, reply.Calls = "", []Call{{Name: call.Tool, Arguments: call.Arguments}}
	}
	return reply, err
}

func oneCallOf(tools []Tool) *jsonschema.Schema {
	format := &jsonschema.Schema{}
	order := []string{"tool", "arguments"}
	for _, tool := range tools {
		format.AnyOf = append(format.AnyOf, &jsonschema.Schema{
			Type: "object", Required: order, PropertyOrder: order,
			Properties:           map[string]*jsonschema.Schema{"tool": schema.Enum(tool.Name), "arguments": tool.Input},
			AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		})
	}
	return format
}

// spell writes the tools, their calls and their results out as plain messages.
func spell(messages []Message, tools []Tool) []Message {
	var guide strings.Builder
	guide.WriteString("Each of your replies is one JSON object that calls one tool: {\"tool\": NAME, \"arguments\": {...}}\nTools:")
	for _, tool := range tools {
		fmt.Fprintf(&guide, "\n- %s(%s): %s", tool.Name, schema.Usage(tool.Input), tool.Description)
	}
	plain := []Message{{Role: System, Content: guide.String()}}
	for _, msg := range messages {
		switch {
		case msg.Role == System:
			plain[0].Content = msg.Content + "\n\n" + plain[0].Content
		case msg.Role == ToolRole:
			plain = append(plain, Message{Role: User, Content: "Result of " + msg.Tool + ":\n" + msg.Content})
		case len(msg.Calls) > 0:
			spoken, _ := output.Marshal(spokenCall{Tool: msg.Calls[0].Name, Arguments: msg.Calls[0].Arguments}) // it was parsed from JSON
			plain = append(plain, Message{Role: Assistant, Content: string(spoken)})
		default:
			plain = append(plain, msg)
		}
	}
	return plain
}
