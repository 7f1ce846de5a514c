// Package toolcall makes sense of the calls that small models get nearly right:
// written as text, under a name that is close, or with arguments of the wrong type.
package toolcall

import (
	"cmp"
	"encoding/json"
	"strings"

	"understudy/internal/model"
	"understudy/internal/text/lazy"
)

// maxStarts bounds the places at which JSON is tried, each of which may read to the end.
const maxStarts = 64

// Adopt makes the calls that a message has only as text its own.
func Adopt(m *model.Message, tools []model.Tool) {
	if len(m.Calls) == 0 {
		if m.Calls = Parse(m.Content, tools); len(m.Calls) > 0 {
			m.Content = ""
		}
	}
}

// Parse finds the calls of tools in a reply's text. It passes over whatever names no tool.
func Parse(content string, tools []model.Tool) []model.Call {
	if calls := parseXML(content, tools); len(calls) > 0 {
		return calls
	}
	var calls []model.Call
	for range maxStarts {
		start := jsonStart.FindStringIndex(content)
		if start == nil {
			break
		}
		content = content[start[0]:]
		var w written
		decoder := json.NewDecoder(strings.NewReader(content))
		if decoder.Decode(&w) == nil {
			if call, ok := w.call(tools); ok {
				calls, content = append(calls, call), content[decoder.InputOffset():]
				continue
			}
		}
		content = content[1:] // a call may be wrapped, as under "function" or "tool_calls"
	}
	return calls
}

var jsonStart = lazy.Compile(`\{\s*"`)

// written is a call as JSON, under any of the keys that models use.
type written struct {
	Name, Tool, Action          string
	ToolName                    string `json:"tool_name"`
	Arguments, Parameters, Args json.RawMessage
	Input                       json.RawMessage
	ActionInput                 json.RawMessage `json:"action_input"`
}

func (w written) call(tools []model.Tool) (model.Call, bool) {
	tool, found := find(cmp.Or(w.Name, w.Tool, w.ToolName, w.Action), tools)
	for _, arguments := range []json.RawMessage{w.Arguments, w.Parameters, w.Args, w.Input, w.ActionInput} {
		if found && arguments != nil {
			return model.Call{Name: tool.Name, Arguments: arguments}, true
		}
	}
	return model.Call{}, false
}

var (
	xmlFunction  = lazy.Compile(`(?s)<function=([\w.-]+)>(.*?)</function>`)
	xmlParameter = lazy.Compile(`(?s)<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>`)
)

// parseXML reads Qwen's form, in which every value is text, and Llama's, which has JSON in the same tag.
func parseXML(content string, tools []model.Tool) (calls []model.Call) {
	for _, function := range xmlFunction.FindAllStringSubmatch(content, -1) {
		tool, found := find(function[1], tools)
		if !found {
			continue
		}
		arguments := []byte(strings.TrimSpace(function[2]))
		if !json.Valid(arguments) {
			values := map[string]string{}
			for _, parameter := range xmlParameter.FindAllStringSubmatch(function[2], -1) {
				values[parameter[1]] = parameter[2]
			}
			arguments, _ = json.Marshal(values) // strings
		}
		calls = append(calls, model.Call{Name: tool.Name, Arguments: arguments})
	}
	return calls
}

// Attempted reports whether text in which Parse found nothing was meant as a call.
func Attempted(content string) bool {
	return attempt.MatchString(content)
}

var attempt = lazy.Compile("<tool_call>|<function=|\\[TOOL_CALLS\\]|^\\s*(```\\w*\\s*)?\\{\\s*\"(name|tool)\"\\s*:\\s*\"[^\"]*\"\\s*,\\s*\"(arguments|parameters)\"")
