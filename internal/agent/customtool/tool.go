// Package customtool keeps the tools that a caller has added to the local agent.
// Each is a command, so each runs in the agent's container.
package customtool

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/sandbox"
	"understudy/internal/text/lazy"
	"understudy/internal/text/schema"
	"understudy/policy"
)

// The kinds of tools.
const (
	Shell = "shell" // a program, with arguments from a template
	JS    = "js"    // the body of a function of args, on the container's node
)

// Tool is a definition, in the form of openai-mcp's dynamic_tools.json.
type Tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"input_schema"`
	Kind         string          `json:"kind"`
	Command      string          `json:"command,omitempty"`
	ArgsTemplate []string        `json:"args_template,omitempty"`
	Body         string          `json:"body,omitempty"`
	Persist      bool            `json:"persist"`
}

var (
	validName = lazy.Compile(`^[a-zA-Z0-9_-]{1,64}$`)
	parameter = lazy.Compile(`\$\{(\w+)\}`)
)

// Schema returns the schema of the tool's arguments.
func (t Tool) Schema() (*jsonschema.Resolved, error) {
	s, err := schema.Given(t.InputSchema)
	if s != nil && err != nil {
		return nil, fmt.Errorf("input_schema: %w", err)
	} else if err != nil || s.Type != "object" && s.Type != "" {
		return nil, errors.New(`input_schema must be the JSON schema of an object, as in {"type": "object", "properties": {"path": {"type": "string"}}}`)
	}
	if s.Type, s.Schema = "object", ""; s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("input_schema: %w", err)
	}
	return resolved, nil
}

func (t Tool) check() error {
	input, err := t.Schema()
	switch {
	case !validName.MatchString(t.Name):
		return errors.New("name must be 1 to 64 letters, digits, _ or -")
	case len(t.Description) < 5:
		return errors.New("description must have at least 5 characters: the model goes by it")
	case err != nil:
		return err
	case t.Kind != Shell && t.Kind != JS:
		return errors.New("kind must be shell or js")
	case t.Kind == JS && strings.TrimSpace(t.Body) == "":
		return errors.New("a js tool needs a body, as in `return args.a + args.b`")
	case t.Kind == Shell && (t.Command == "" || parameter.MatchString(t.Command)):
		return errors.New("a shell tool needs a command: one fixed program, with its arguments in args_template")
	}
	for _, used := range parameter.FindAllStringSubmatch(strings.Join(t.ArgsTemplate, " "), -1) {
		if input.Schema().Properties[used[1]] == nil {
			return fmt.Errorf("args_template has %s, which is not among the properties of input_schema", used[0])
		}
	}
	return nil
}

//go:embed run.js
var runJS string

// Invocation returns the command for a call. An argument's text is never read as a template, or by a shell.
func (t Tool) Invocation(arguments json.RawMessage) (sandbox.Command, error) {
	var given map[string]any // the form that the validator takes
	if json.Unmarshal(arguments, &given) != nil || given == nil {
		return sandbox.Command{}, errors.New("the arguments are not a JSON object")
	}
	input, err := t.Schema()
	if err == nil {
		err = schema.Validate(input, given)
	}
	if err != nil {
		return sandbox.Command{}, err
	}
	if t.Kind == JS {
		call, err := json.Marshal(struct {
			Body string          `json:"body"`
			Args json.RawMessage `json:"args"`
		}{t.Body, arguments})
		return sandbox.Command{Argv: []string{"node", "-e", runJS}, Stdin: bytes.NewReader(call), Timeout: 5, By: policy.Operator(), Helper: true}, err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &values); err != nil {
		return sandbox.Command{}, err
	}
	argv := []string{t.Command}
	for _, template := range t.ArgsTemplate {
		if whole := parameter.FindStringSubmatch(template); whole != nil && whole[0] == template && given[whole[1]] == nil {
			continue // an optional argument that was left out
		}
		argv = append(argv, parameter.ReplaceAllStringFunc(template, func(mark string) string {
			name := mark[2 : len(mark)-1]
			if text, isText := given[name].(string); isText || given[name] == nil {
				return text
			}
			return string(values[name])
		}))
	}
	return sandbox.Command{Argv: argv, Timeout: 30, By: policy.Operator()}, nil
}
