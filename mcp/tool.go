package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/text/schema"
)

// tool is one tool's declaration and handler.
type tool struct {
	*sdk.Tool
	schema func() *jsonschema.Schema
	short  func() *jsonschema.Schema // without the arguments that are seldom needed
	run    func(ctx context.Context, c *app.Call, arguments json.RawMessage) (any, error)

	lasts     bool   // it may outlast the grace, and then goes on as a job
	lastsWith string // a flag among its arguments with which it does
	steers    bool   // that job can be paused and spoken to

	commits  bool // in the write mode ask, it asks the person
	forwards bool // it stands for the tool that its arguments name

	set         string
	errorPrefix string
}

func (t tool) failingWith(prefix string) tool {
	t.errorPrefix = prefix
	return t
}

// online marks a tool that reaches the internet.
func (t tool) online() tool {
	t.Annotations.OpenWorldHint = new(true)
	return t
}

func (t tool) slow() tool {
	t.lasts = true
	return t
}

func (t tool) slowWith(flag string) tool {
	t.lastsWith = flag
	return t
}

func (t tool) committing() tool {
	t.commits = true
	return t
}

func (t tool) steered() tool {
	t.lasts, t.steers = true, true
	return t
}

// work returns what the app is to do for one call of the tool.
func (t tool) work(arguments json.RawMessage) app.Work {
	w := app.Work{Name: t.Name, Slow: t.lasts, Steered: t.steers, Commits: t.commits}
	w.Run = func(ctx context.Context, c *app.Call) (any, error) {
		result, err := t.run(ctx, c, arguments)
		if err != nil {
			return nil, fmt.Errorf("%s%w", t.errorPrefix, err)
		}
		return result, nil
	}
	if t.lastsWith != "" {
		var args map[string]json.RawMessage
		w.Slow = json.Unmarshal(schema.Unquote(arguments, t.schema()), &args) == nil && string(args[t.lastsWith]) == "true"
	}
	if t.steers {
		var args struct {
			RunAsync *bool `json:"run_async"`
		}
		if json.Unmarshal(schema.Unquote(arguments, t.schema()), &args) == nil { // otherwise the tool reports what is wrong with them
			w.Async = args.RunAsync
		}
	}
	return w
}

// effect is the most that a tool does, for the hints by which clients ask for approval.
type effect int

const (
	reads  effect = iota
	stages        // adds to understudy's own state
	alters        // changes the project or the policy, or drops staged work
)

// writing returns the effect of a tool that auto_commit may name.
func writing(cfg *config.Config, name string) effect {
	if cfg.AutoCommits(name) {
		return alters
	}
	return stages
}

// anyObject is the schema that the SDK is given. A tool's own is made when it is listed or called, which spares the server's start.
var anyObject = json.RawMessage(`{"type":"object"}`)

// described returns the tool as it is listed.
func (t tool) described(input *jsonschema.Schema) *sdk.Tool {
	listed := *t.Tool
	listed.InputSchema = input
	return &listed
}

func define[Args, Result any](name string, e effect, description string, handle func(context.Context, *app.Call, Args) (Result, error)) tool {
	input := sync.OnceValue(schema.For[Args])
	return tool{
		schema: func() *jsonschema.Schema { return input().Schema },
		short:  func() *jsonschema.Schema { return input().Short() },
		Tool: &sdk.Tool{
			Name: name, Description: description, InputSchema: anyObject,
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: e == reads, DestructiveHint: new(e == alters), OpenWorldHint: new(false)},
		},
		run: func(ctx context.Context, c *app.Call, arguments json.RawMessage) (any, error) {
			args, err := input().Decode(arguments)
			if err != nil {
				return nil, err
			}
			return handle(ctx, c, args)
		},
	}
}

type noArgs struct{}

// brevity is the argument of a tool whose result has a brief form.
type brevity struct {
	Brief bool `json:"brief,omitempty" jsonschema:"a shorter result"`
}

// inForm returns a result in the form that was asked for.
func inForm[Result interface{ Brief() Brief }, Brief any](b brevity, result Result, err error) (any, error) {
	if err != nil || !b.Brief {
		return result, err
	}
	return result.Brief(), nil
}

// jsonObject is an argument that is passed on as it was written.
type jsonObject struct{ json.RawMessage }

func (jsonObject) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }
