package toolcall

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/text/edit"
	"understudy/internal/text/schema"
)

var tools = []model.Tool{
	{Name: "read_file", Input: schema.For[struct {
		Path      string `json:"path"`
		StartLine int    `json:"start_line,omitempty"`
		Whole     bool   `json:"whole,omitempty"`
	}]().Schema},
	{Name: "stage_edit", Input: schema.For[struct {
		Path  string      `json:"path"`
		Edits []edit.Hunk `json:"edits"`
	}]().Schema},
	{Name: "run_command", Input: schema.For[struct {
		Argv []string `json:"argv"`
	}]().Schema},
}

func TestCallsWrittenAsText(t *testing.T) {
	const read, call = `read_file{"path":"a"}`, `{"name": "read_file", "arguments": {"path": "a"}}`
	for content, want := range map[string]string{
		call: read,
		"I will read it {soon}.\n```json\n" + call + "\n```":                                                                                        read,
		"<tool_call>\n" + call + "\n</tool_call><tool_call>" + call + "</tool_call>":                                                                read + read,
		"[TOOL_CALLS] [" + call + "]":                                                                                                               read,
		`<|python_tag|>{"type": "function", "name": "read_file", "parameters": {"path": "a"}}`:                                                      read,
		`{"tool_calls": [{"function": {"name": "read_file", "arguments": "{\"path\": \"a\"}"}}]}`:                                                   read,
		`<function=read_file>{"path": "a"}</function>`:                                                                                              read,
		"<tool_call>\n<function=read_file>\n<parameter=path>\n12\n</parameter>\n<parameter=start_line>\n3\n</parameter>\n</function>\n</tool_call>": `read_file{"path":"12","start_line":3}`,
		`The package is {"name": "read", "version": "1"}, and {"name": "other", "arguments": {}} is no tool.`:                                       "",
	} {
		got := ""
		for _, call := range Parse(content, tools) {
			call = Repair(call, tools)
			got += call.Name + string(call.Arguments)
		}
		Equal(t, got, want)
	}
	Equal(t, []bool{Attempted(`{"name": "x", "arguments": {`), Attempted("<tool_call>{"), Attempted(`{"name": "Ada", "age": 3}`)}, []bool{true, true, false})
}

// The calls are not repaired, as those that go to a worker are not.
func TestEachFamilysFormIsRead(t *testing.T) {
	const (
		read    = `read_file{"path":"a"}`
		mistral = `[TOOL_CALLS]read_file[ARGS]{"path":"a"}`
		glm     = "<tool_call>read_file<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>"
	)
	for _, c := range []struct{ content, want string }{
		{"First this." + mistral + mistral, read + read},
		{`[TOOL_CALLS]read_file[CALL_ID]a1B2c3D4e[ARGS]{"path":"a"}`, read},
		{`[TOOL_CALLS]read_file{"path":"}[TOOL_CALLS]"}`, `read_file{"path":"}[TOOL_CALLS]"}`},
		{glm + "\n" + mistral + glm, read + read + read},
		{"<tool_call>read_file</tool_call>" + glm, "read_file{}" + read},
		{
			"<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value> 12\n</arg_value>\n<arg_key>start_line</arg_key>\n<arg_value>3</arg_value>\n</tool_call>",
			`read_file{"path":" 12\n","start_line":3}`,
		},
		{`<tool_call>run_command<arg_key>argv</arg_key><arg_value>["ls", "a"]</arg_value></tool_call>`, `run_command{"argv":["ls","a"]}`},
		{`<|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{"path":"a"}<|tool_call_end|>`, read},
		{`<｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path":"a"}<｜tool▁call▁end｜>`, read},
		{"<｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{\"path\":\"a\"}\n```<｜tool▁call▁end｜>", read},
		{`<minimax:tool_call><invoke name="read_file"><parameter name="path">a</parameter></invoke></minimax:tool_call>`, read},
		{`{"name":"read_file","arguments":{"path":"<function=run_command></function>"}}`, `read_file{"path":"<function=run_command></function>"}`},
		{`[TOOL_CALLS]other[ARGS]{"example":{"name":"read_file","arguments":{}}}`, ""},
		{`[TOOL_CALLS]read_file[ARGS]{"path":`, ""},
		{"<tool_call>read_file<arg_key>path</arg_key><arg_value>a</arg_value><arg_key>whole</arg_key>true</tool_call>", ""},
	} {
		got := ""
		for _, call := range Parse(c.content, tools) {
			got += call.Name + string(call.Arguments)
		}
		Equal(t, got, c.want)
		Equal(t, Attempted(c.content), true)
	}
}

func TestNearMisses(t *testing.T) {
	const edited = `stage_edit{"edits":[{"replace":"y","search":"x"}],"path":"a"}`
	for _, c := range [][3]string{
		{"functions.ReadFile", `{"file_path": 7, "startLine": "2", "whole": "True"}`, `read_file{"path":"7","start_line":2,"whole":true}`},
		{"read_files", `{"path": "a", "file": "b", "start_line": "two"}`, `read_file{"file":"b","path":"a","start_line":"two"}`},
		{"edit", `{"path": "a", "old_string": "x", "new_string": "y"}`, edited},
		{"stage_edit", `{"path": "a", "edits": {"old": "x", "new": "y"}}`, edited},
		{"stage_edit", `{"path": "a", "edits": "[{\"search\": \"x\", \"replace\": \"y\"}]"}`, edited},
		{"bash", `{"command": "grep -n 'a b' c"}`, `run_command{"argv":["grep","-n","a b","c"]}`},
		{"run_command", `{"argv": ["head", -3]}`, `run_command{"argv":["head","-3"]}`},
		{"run_command", `{"argv": "true"}`, `run_command{"argv":["true"]}`},
		{"run_command", `{"argv": "ls | wc"}`, `run_command{"argv":["ls | wc"]}`},
		{"delete_all", `{"path": 1}`, `delete_all{"path": 1}`},
	} {
		call := Repair(model.Call{Name: c[0], Arguments: []byte(c[1])}, tools)
		Equal(t, call.Name+string(call.Arguments), c[2])
	}
}
