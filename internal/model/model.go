// Package model talks to the model servers that the user configured, and to no other.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/config"
	"understudy/internal/state/usage"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// Model is one model with fixed settings, so that its server never reloads it.
type Model interface {
	// Chat returns a whole reply. A prompt that does not fit is ErrContextFull: it is never cut.
	Chat(ctx context.Context, req Request) (Reply, error)
	Info() Info
}

// Info describes a Model.
type Info struct {
	Provider   string
	Name       string
	NumCtx     int    // the context, in tokens
	Key        string // differs between two models that may answer one request differently; empty if the server cannot tell
	Slots      int    // how many replies its server is known to make side by side
	Parameters int64  // the model's size; zero if the server does not say
}

// Request is a conversation to continue.
type Request struct {
	Messages []Message
	Tools    []Tool
	Format   json.RawMessage // if set, a schema for the reply, or AnyJSON
	// MaxTokens, if set, lowers the limit on this reply.
	MaxTokens int
	// Enough, if set, is asked after each line of the content's first 64 KiB. Once it is true, the reply ends there.
	Enough func(content string) bool

	noThinking bool
}

// AnyJSON is the Format of a reply that is JSON of any form.
var AnyJSON = json.RawMessage(`"json"`)

// FormatOf returns a schema as a Format.
func FormatOf(s *jsonschema.Schema) json.RawMessage {
	format, _ := json.Marshal(s) // a schema is JSON
	return format
}

// maxAskedBytes is the most content of which Enough is asked. Each time costs a pass over all of it.
const maxAskedBytes = 64 << 10

// hasEnough is for content that has just grown by a piece. Thinking that a server leaves in the content does not count.
func (r Request) hasEnough(content, piece string) bool {
	if r.Enough == nil || len(content) > maxAskedBytes || !strings.ContainsAny(piece, "\n`") {
		return false
	}
	return r.Enough(withoutThinkTags(Reply{Message: Message{Content: content}}, r).Content)
}

// errEnough ends a stream for Request.Enough.
var errEnough = errors.New("the reply is long enough")

// estimate counts the tokens of a reply that was ended before its server could.
func (r *Reply) estimate(to Request) {
	r.PromptTokens, r.CompletionTokens = Size(to)/text.BytesPerToken, (len(r.Content)+len(r.Thinking))/text.BytesPerToken
}

func (r Request) think(configured config.Think) config.Think {
	if r.noThinking {
		return "false"
	}
	return configured
}

// Size returns about how many bytes of a request are in its prompt.
func Size(r Request) (size int) {
	for _, msg := range r.Messages {
		size += msg.Size()
	}
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(FormatOf(t.Input))
	}
	return size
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
	Tool     string `json:"tool,omitempty"`   // whose result this is
	Pinned   bool   `json:"pinned,omitempty"` // it is never folded to make room
}

// messageOverhead is about what a template puts around a message, in bytes.
const messageOverhead = 20

// Size returns about how many bytes it adds to a prompt.
func (m Message) Size() int {
	size := messageOverhead + len(m.Content) + len(m.Thinking)
	for _, call := range m.Calls {
		size += 30 + len(call.Name) + len(call.Arguments)
	}
	return size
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

// AllThinking reports whether the model thought, and got to nothing else.
func (r Reply) AllThinking() bool {
	return r.Thinking != "" && len(r.Calls) == 0 && strings.TrimSpace(r.Content) == ""
}

// ErrContextFull reports a prompt that is larger than the model's context.
var ErrContextFull error = fault.OverLimit.Errorf("the prompt does not fit the model's context")

func errContextFull(info Info) error {
	return fmt.Errorf("%w of %d tokens; give it a smaller task or fewer files, or raise num_ctx", ErrContextFull, info.NumCtx)
}

// errNoTools reports a server that takes no tools for a model.
var errNoTools = errors.New("no tool support")

// Params are one call's overrides of a provider's settings.
type Params struct {
	Model       string
	NumCtx      int
	Temperature *float64
	TopP        *float64
	Seed        *int
	Stop        []string
	MaxTokens   int
	Think       config.Think
	Options     config.Options
	// ThinkLittle makes the default of Think the least that an Ollama's model allows.
	ThinkLittle bool
}

// keyOf takes values that are JSON.
func keyOf(settings ...any) string {
	key, _ := json.Marshal(settings)
	return string(key)
}

// capped returns the options with a limit on the reply of at most limit, if that is set.
func capped(o config.Options, name string, limit int) config.Options {
	if now := number(o[name]); limit > 0 && (now == 0 || now > limit) {
		o = maps.Clone(o)
		o[name] = limit
	}
	return o
}

const defaultTemperature = 0.2

// sampling merges the provider's settings with these. maxTokens is the server's name for that.
func (params Params) sampling(p Provider, maxTokens string) config.Options {
	options := config.Options{"temperature": *cmp.Or(p.Temperature, new(defaultTemperature))}
	maps.Copy(options, p.Options)
	if params.Temperature != nil {
		options["temperature"] = *params.Temperature
	}
	if params.TopP != nil {
		options["top_p"] = *params.TopP
	}
	if params.Seed != nil {
		options["seed"] = *params.Seed
	}
	if params.Stop != nil {
		options["stop"] = params.Stop
	}
	if params.MaxTokens > 0 {
		options[maxTokens] = params.MaxTokens
	}
	if params.NumCtx > 0 {
		options["num_ctx"] = params.NumCtx
	}
	maps.Copy(options, params.Options)
	return options
}

func (params Params) check() error {
	switch {
	case params.NumCtx < 0 || params.MaxTokens < 0:
		return errors.New("num_ctx and max_tokens must be more than 0")
	case params.Temperature != nil && *params.Temperature < 0:
		return errors.New("temperature must be 0 or more")
	case params.TopP != nil && (*params.TopP < 0 || *params.TopP > 1):
		return errors.New("top_p must be from 0 to 1")
	}
	return params.Think.Check()
}

// Open checks that a model can be used, and returns it. One that has no tool
// support of its own is given the same tools through a schema. Its tokens count on ctx's meter.
func Open(ctx context.Context, p Provider, params Params) (Model, error) {
	if err := params.check(); err != nil {
		return nil, err
	}
	began := time.Now()
	probing, cancel := p.withRequestTimeout(ctx, 0)
	defer cancel()
	m, callsTools, err := open(probing, p.native(probing), params)
	if err == nil && probing.Err() != nil { // a probe that fails says only that the server is not of its kind
		err = fmt.Errorf("the server at %s: %w", p.URL().Redacted(), context.Cause(probing))
	}
	if err != nil {
		return nil, err
	}
	m = newSteady(m, p, params, usage.Of(ctx), time.Since(began))
	if m, err = newPaid(m, p, params); err != nil {
		return nil, err
	}
	return newSchemaTools(m, callsTools), nil
}

func open(ctx context.Context, p Provider, params Params) (_ Model, callsTools bool, err error) {
	if p.Type == config.Ollama {
		m, err := openOllama(ctx, p, params)
		if err != nil {
			return nil, false, err
		}
		return m, m.callsTools, nil
	}
	m, err := openCompatible(ctx, p, params)
	if err != nil {
		return nil, false, err
	}
	return m, m.callsTools, nil
}

func (p Provider) withLookupTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := 20 * time.Second
	if p.RequestTimeout > 0 {
		timeout = min(timeout, p.RequestTimeout)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
}

// withRequestTimeout bounds a call, with its probes and its retries. Those may have spent some of its time.
func (p Provider) withRequestTimeout(ctx context.Context, spent time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.RequestTimeout-spent,
		fmt.Errorf("no whole reply within %v; raise limits.request_timeout_s, or use a faster model", p.RequestTimeout))
}
