package toolcall

import (
	"encoding/json"
	"slices"
	"testing"

	"understudy/internal/model"
)

func FuzzCallsInText(f *testing.F) {
	f.Add(`<tool_call>{"name": "readFile", "arguments": "{\"path\": 1}"}</tool_call>`)
	f.Add("<function=stage_edit>\n<parameter=edits>\n{\"search\": \"a\"}\n</parameter>\n</function>")
	f.Add(`{"tool_calls": [{"function": {"name": "run_command", "parameters": {"argv": "ls 'a b'"}}}]}`)
	f.Add(`[TOOL_CALLS]read_file[ARGS]{"path": "a"}<tool_call>bash<arg_key>argv</arg_key><arg_value>["ls"]</arg_value></tool_call>`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, call := range Parse(content, tools) {
			call = Repair(call, tools)
			if !json.Valid(call.Arguments) || !slices.ContainsFunc(tools, func(tool model.Tool) bool { return tool.Name == call.Name }) {
				t.Fatalf("%s%s is no call of a tool", call.Name, call.Arguments)
			}
		}
	})
}
