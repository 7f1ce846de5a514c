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
