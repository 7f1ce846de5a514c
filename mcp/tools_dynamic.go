package mcp

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/agent/customtool"
	"understudy/internal/app"
	"understudy/internal/text/schema"
)

type toolKind string

func (toolKind) JSONSchema() *jsonschema.Schema { return schema.Enum(customtool.Shell, customtool.JS) }

type registerArgs struct {
	Name         string     `json:"name"`
	Description  string     `json:"description"`
	InputSchema  jsonObject `json:"input_schema" jsonschema:"a JSON schema of its arguments"`
	Kind         toolKind   `json:"kind"`
	Command      string     `json:"command,omitempty" jsonschema:"for shell: the program"`
	ArgsTemplate []string   `json:"args_template,omitempty" jsonschema:"for shell: its arguments, in which ${name} is an argument's value"`
	Body         string     `json:"body,omitempty" jsonschema:"for js: the body of a function of args"`
	Persist      bool       `json:"persist,omitempty" jsonschema:"also save it for later servers"`
}

type registered struct {
	Registered string   `json:"registered"`
	Kind       toolKind `json:"kind"`
	Persist    bool     `json:"persist"`
	Note       string   `json:"note"`
}

type unregisterArgs struct {
	Name string `json:"name"`
}

type unregistered struct {
	Removed bool `json:"removed"`
}

type dynamicList struct {
	Enabled bool              `json:"enabled"`
	Tools   []customtool.Tool `json:"tools"`
}

func dynamicTools() []tool {
	return []tool{
		define("register_tool", alters, "Give the local agent another tool: a program with a template of arguments, or some JavaScript. It runs in the agent's container. Not for tools that you call yourself.",
			func(_ context.Context, c *app.Call, a registerArgs) (registered, error) {
				return registered{a.Name, a.Kind, a.Persist, "run_local_agent has it from its next run on."}, c.AddCustomTool(customtool.Tool{
					Name: a.Name, Description: a.Description, InputSchema: a.InputSchema.RawMessage, Kind: string(a.Kind),
					Command: a.Command, ArgsTemplate: a.ArgsTemplate, Body: a.Body, Persist: a.Persist,
				})
			}),
		define("unregister_tool", alters, "Take a tool that register_tool added away from the local agent. Not for its built-in tools: use allowed_tools.",
			func(_ context.Context, c *app.Call, args unregisterArgs) (unregistered, error) {
				was, err := c.RemoveCustomTool(args.Name)
				return unregistered{was}, err
			}),
		define("list_dynamic_tools", reads, "List the tools that register_tool added. Not for this server's tools: use find_tool.",
			func(_ context.Context, c *app.Call, _ noArgs) (dynamicList, error) {
				tools, err := c.CustomTools()
				return dynamicList{c.Config.DynamicTools, tools}, err
			}),
	}
}
