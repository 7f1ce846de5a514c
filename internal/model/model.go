// Package model talks to the model servers that the user configured, and to no other.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// Model is one model with fixed settings, so that its server never reloads it.
type Model interface {
	// Chat returns a whole reply. A prompt that does not fit is ErrContextFull: it is never cut.
	Chat(ctx context.Context, req Request) (Reply, error)
	Info() Info
}

// Info describes a Model.
type Info struct {
	Provider string
	Name     string
	NumCtx   int // the context, in tokens
}

// Request is a conversation to continue.
type Request struct {
	Messages []Message
	Tools    []Tool
	Format   *jsonschema.Schema // if set, the reply is JSON of this form
}

// Role is who wrote a message.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one turn of a conversation. Its JSON is stored, in transcripts.
type Message struct {
	Role     Role   `json:"role"`
	Content  string `json:"content,omitempty"`
	Thinking string `json:"thinking,omitempty"`
	Calls    []Call `json:"calls,omitempty"`
	Tool     string `json:"tool,omitempty"` // whose result this is
}

// Call is a model's request to run a tool.
type Call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// Tool is a tool as a model sees it.
type Tool struct {
	Name        string
	Description string
	Input       *jsonschema.Schema
}

// Reply is a model's turn.
type Reply struct {
	Message
	CutOff           bool // it hit the limit on output or context
	PromptTokens     int
	CompletionTokens int
}

// ErrContextFull reports a prompt that is larger than the model's context.
var ErrContextFull = errors.New("the prompt does not fit the model's context")

// Params are one call's overrides of a provider's settings.
type Params struct {
	Model       string
	NumCtx      int
	Temperature *float64
	Think       Think
	Options     Options
}

// Open checks that a model can be used, and returns it. One that has no tool
// support of its own is given the same tools through a schema.
func Open(ctx context.Context, p Provider, params Params) (Model, error) {
	if p.Type != Ollama {
		return nil, fmt.Errorf("provider %q has type %s, and this version of understudy calls only Ollama; "+
			"for an Ollama server, set its type to ollama (LOCAL_LLM_PROVIDER_TYPE=ollama)", p.Name, p.Type)
	}
	m, err := openOllama(ctx, p, params)
	switch {
	case err != nil:
		return nil, err
	case !m.callsTools:
		return schemaTools{m}, nil
	}
	return m, nil
}
