package model_test

import (
	"fmt"
	"net/http"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

func thought(thinking, finish string) http.HandlerFunc {
	return stream(delta(fmt.Sprintf(`"reasoning_content":%q`, thinking)), `{"choices":[{"finish_reason":"`+finish+`"}]}`)
}

func TestACallThatEndsTheThinkingIsTheReply(t *testing.T) {
	const (
		qwen    = "<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>"
		bare    = `{"name": "read_file", "arguments": {"path": "a"}}`
		mistral = `[TOOL_CALLS]read_file[ARGS]{"path":"a"}`
		kimi    = `<|tool_calls_section_begin|><|tool_call_begin|>read_file:0<|tool_call_argument_begin|>{}<|tool_call_end|><|tool_calls_section_end|>`
	)
	for _, c := range []struct{ before, calls string }{
		{"", bare},
		{"I must look.", qwen + "\n" + qwen},
		{"I must look.", "```json\n" + bare + "\n```"},
		{"I must look.", "[TOOL_CALLS] [" + bare + ", " + bare + "]"},
		{"I must look.", kimi},
		{"Perhaps " + qwen + "? No, this:", mistral},
	} {
		m, bodies := serveChat(t, model.Params{}, thought(c.before+"\n"+c.calls+"\n", "stop"), hello)
		reply, err := m.Chat(t.Context(), ask("hi", readTool))
		Check(t, err)
		Equal(t, reply.Message, model.Message{Role: model.Assistant, Thinking: c.before, Content: c.calls})
		Equal(t, len(bodies()), 1)
	}
	for _, c := range []struct {
		answer http.HandlerFunc
		req    model.Request
	}{
		{thought("I could say "+qwen+", but that is wrong.", "stop"), ask("hi", readTool)},
		{thought(`Its input is {"name": "a", "input": 1}`, "stop"), ask("hi", readTool)},
		{thought(qwen, "length"), ask("hi", readTool)},
		{thought(bare, "stop"), ask("hi")},
	} {
		m, _ := serveChat(t, model.Params{}, c.answer, hello)
		reply, err := m.Chat(t.Context(), c.req)
		Check(t, err)
		Equal(t, reply.Content, "hello")
	}
}

func TestACallThroughTheSchemaMayComeAsThinking(t *testing.T) {
	call := thought(`{"tool":"read_file","arguments":{"path":"a"}}`, "stop")
	m, _ := serveChat(t, model.Params{}, badRequest("it does not support tools"), call, hello)
	reply, err := m.Chat(t.Context(), ask("hi", readTool))
	Check(t, err)
	Equal(t, reply.Calls, []model.Call{{Name: "read_file", Arguments: []byte(`{"path":"a"}`)}})
}
