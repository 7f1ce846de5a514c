// Package openai holds the part of OpenAI's chat API that understudy speaks:
// to providers as a client, and to a worker CLI as a server.
package openai

import (
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Request is the body of POST /chat/completions, less the sampling settings.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	Format   *Format   `json:"response_format,omitempty"`
	Stream   bool      `json:"stream"`
}

// Message is a turn, or in a stream a part of one.
type Message struct {
	Role             string `json:"role,omitempty"`
	Content          Text   `json:"content"`
	ReasoningContent string `json:"reasoning_content,omitempty"` // servers differ on the name
	Reasoning        string `json:"reasoning,omitempty"`
	Calls            []Call `json:"tool_calls,omitempty"`
	CallID           string `json:"tool_call_id,omitempty"`
}

// Text is a string, which may also come as a list of parts.
type Text string

// UnmarshalJSON implements json.Unmarshaler. A part that is not text leaves a mark.
func (t *Text) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(t))
	}
	var texts []string
	for _, part := range parts {
		if part.Type != "text" {
			part.Text = "[" + part.Type + " left out]"
		}
		texts = append(texts, part.Text)
	}
	*t = Text(strings.Join(texts, "\n"))
	return nil
}

// Call is a call of a tool. In a stream, the parts with one Index make one.
type Call struct {
	Index    *int     `json:"index,omitempty"`
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type,omitempty"`
	Function Function `json:"function"`
}

// Function names a tool and gives its arguments.
type Function struct {
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
}

// Arguments is JSON in a string. Some servers send the object itself.
type Arguments string

// UnmarshalJSON implements json.Unmarshaler.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = Arguments(data)
	}
	return nil
}

// Tool declares a tool.
type Tool struct {
	Type     string      `json:"type"`
	Function Declaration `json:"function"`
}

// Declaration describes a tool's function.
type Declaration struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Parameters  *jsonschema.Schema `json:"parameters"`
}

// Format asks for JSON, of a schema if there is one.
type Format struct {
	Type   string       `json:"type"`
	Schema *NamedSchema `json:"json_schema,omitempty"`
}

// NamedSchema is the schema of a Format.
type NamedSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

// Response is a whole answer, or one event of a stream.
type Response struct {
	ID      string   `json:"id,omitempty"`
	Object  string   `json:"object,omitempty"`
	Model   string   `json:"model,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	Usage   *Usage   `json:"usage,omitempty"`
	Error   *Error   `json:"error,omitempty"`
}

// Choice holds a Message in a whole answer, and a Delta in a stream.
type Choice struct {
	Index        int      `json:"index"`
	Message      *Message `json:"message,omitempty"`
	Delta        *Message `json:"delta,omitempty"`
	FinishReason string   `json:"finish_reason,omitempty"`
}

// Usage counts tokens.
type Usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// Error is a failure, which some servers give as a bare string.
type Error struct {
	Message string `json:"message"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Error) UnmarshalJSON(data []byte) error {
	type plain Error
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	return json.Unmarshal(data, (*plain)(e))
}

// Models is the body of GET /models.
type Models struct {
	Object string  `json:"object"`
	Data   []Model `json:"data"`
}

// Model is one that a server has.
type Model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Context int    `json:"max_model_len,omitempty"` // vLLM's

	// What tells it from another that is served under the same id.
	Created json.RawMessage `json:"created,omitempty"`
	Owner   json.RawMessage `json:"owned_by,omitempty"`
	Root    json.RawMessage `json:"root,omitempty"` // vLLM's path to the weights
	Meta    json.RawMessage `json:"meta,omitempty"` // llama.cpp's sizes
	Digest  json.RawMessage `json:"digest,omitempty"`
}
