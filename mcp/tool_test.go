package mcp

import (
	"encoding/json"
	"strconv"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestArgumentsMayComeAsJSONText(t *testing.T) {
	server, _ := newServer(t, Tree{"a": "content"})
	s := connect(t, server, newClient(), "")
	type ran struct{ Stdout string }
	const arguments = `{"argv": "[\"cat\", \"a\"]", "timeout_s": "10"}`
	Equal(t, resultOf[ran](s, "run_command", arguments).Stdout, "content")
	Equal(t, resultOf[ran](s, callTool, `{"name": "run_command", "arguments": `+strconv.Quote(arguments)+`}`).Stdout, "content")

	agent, err := server.tool("run_local_agent")
	Check(t, err)
	Equal(t, agent.work(json.RawMessage(`{"task": "a", "run_async": "true"}`)).Async, new(true))
}
