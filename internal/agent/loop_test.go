package agent

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"understudy/internal/agent/customtool"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
)

func TestALongRunKeepsWithinTheContext(t *testing.T) {
	files, script := Tree{}, []turn{}
	for i := range 29 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("line of file %d\n", i), 100)
		script = append(script, call("read_file", fmt.Sprintf(`{"path":"%d"}`, i)))
	}
	r := newRig(t, "", files, append(script, done)...)
	result := r.run(Task{Text: "The task.", Params: model.Params{NumCtx: 8192}})
	Equal(t, result.Aborted, "")
	WantText(t, result.ContextWarning, "folded")
	requests, rewritten := r.server.Requests(), 0
	for i, req := range requests[1:] {
		size, last := 0, requests[i].Messages
		for _, msg := range req.Messages {
			size += len(msg.Content)
		}
		Equal(t, size < 3*8192 && reflect.DeepEqual(req.Messages[:2], requests[0].Messages), true)
		Equal(t, req.Messages[len(req.Messages)-1].Content, files[fmt.Sprint(i)])
		if len(req.Messages) < len(last) || !reflect.DeepEqual(req.Messages[:len(last)], last) {
			rewritten++
		}
	}
	if rewritten == 0 || rewritten > 4 {
		t.Fatalf("%d of %d prompts did not start with the one before", rewritten, len(requests))
	}
}

func TestAPromptThatTheServerRefusesIsFolded(t *testing.T) {
	read := call("read_file", `{"path":"a"}`)
	r := newRig(t, "", Tree{"a": strings.Repeat("x\n", 1000)}, read, call("list_dir", `{}`), turn{Status: 400, Say: "the input length exceeds the context length"}, done)
	Equal(t, r.run(Task{}).FinalAnswer, "Done.")
	for i, whole := range map[int]bool{2: true, 3: false} {
		Equal(t, strings.Contains(fmt.Sprint(r.server.Requests()[i].Messages), strings.Repeat("x\n", 100)), whole)
	}
}

func TestTheLoopCorrectsASmallModel(t *testing.T) {
	r := newRig(t, "", Tree{"a": "one\ntwo\n"},
		turn{Say: "I have fixed the file."},
		turn{Say: `<tool_call>{"name": "read_file", "arguments": {`},
		turn{Say: "<think>Hm.</think>"}, turn{Say: "```json\n" + `{"name": "write_file", "arguments": {"file_path": "a", "content": "1\n# ... rest of the file unchanged"}}` + "\n```"},
		call("edit", `{"path":"a","old_string":"tw0","new_string":"2"}`),
		call("edit", `{"path":"a","old_string":"tw0","new_string":"2"}`),
		turn{Status: 502}, turn{Say: "half", Break: true}, call("stage_edit", `{"path":"a","edits":{"search":"two","replace":2}}`),
		done)
	result := r.run(Task{})
	for i, want := range []string{"does not make it", "malformed", "malformed", "is left out", "The nearest lines are:\none\ntwo", "this very call before"} {
		WantText(t, r.told()[i], want)
	}
	Equal(t, r.server.Requests()[3].Think.Value, any(false))
	r.commitsTo(result, Tree{"a": "one\n2\n"})

	r = newRig(t, "", nil, turn{Say: "I have added it."}, turn{Say: "It has been added."})
	WantText(t, r.run(Task{}).Aborted, "no file was changed")
	r = newRig(t, "", nil, call("run_command", `{"argv":["ls"]}`), turn{Say: "I have fixed it."})
	WantText(t, r.run(Task{Text: "Fix the bug."}).Aborted, "no file was changed")
	r = newRig(t, "", nil, turn{Say: "Done."}, turn{Say: "Roses are red."})
	WantText(t, r.run(Task{Text: "Create hello.txt."}).Aborted, "no file was changed")
	Equal(t, r.run(Task{Text: "Write a poem."}).Aborted, "")
}

func TestDynamicToolsRunInTheContainer(t *testing.T) {
	NeedPrograms(t, "node")
	r := newRig(t, "dynamic_tools: true", Tree{".env": "SECRET"},
		call("say", `{"text":"$(id) ${n}", "n": "2"}`), call("say", `{}`), call("sum", `{"n":1}`), call("peek", `{}`), done)
	input := []byte(`{"type":"object","properties":{"text":{"type":"string"},"n":{"type":"integer"},"more":{}}}`)
	for _, tool := range []customtool.Tool{
		{Name: "say", Kind: "shell", Command: "printf", ArgsTemplate: []string{"[%s]", "${text}", "${more}", "n=${n}"}, Persist: true},
		{Name: "sum", Kind: "js", Body: `(args) => ({sum: args.n + 1})`},
		{Name: "peek", Kind: "js", Body: `require("fs").writeFileSync("made", ""); return require("fs").readFileSync(".env")`},
	} {
		tool.Description, tool.InputSchema = "A test's.", input
		Check(t, r.agent.dynamic.Register(tool))
	}
	result := r.run(Task{})
	Equal(t, r.told()[:3], []string{"exit code 0\n[$(id) ${n}][n=2]", "exit code 0\n[n=]", "exit code 0\n{\"sum\":2}\n"})
	WantText(t, r.told()[3], "ENOENT")
	Equal(t, len(result.StagedOps), 1)

	next := customtool.NewRegistry(r.Settings, r.DB, ToolNames)
	saved, err := next.Tools()
	Check(t, err)
	Equal(t, len(saved) == 1 && saved[0].Name == "say", true)
	WantError(t, next.Register(customtool.Tool{Name: "read_file"}), "agent's own")
	WantError(t, next.Register(customtool.Tool{Name: "a", Description: "A test's.", InputSchema: input, Kind: "shell", Command: "ls", ArgsTemplate: []string{"${b}"}}), "${b}")
	was, err := next.Unregister("say")
	Check(t, err)
	left, err := r.agent.dynamic.Tools()
	Check(t, err)
	Equal(t, was && len(left) == 2, true)
	WantError(t, newRig(t, "", nil).agent.dynamic.Register(saved[0]), "LOCAL_LLM_DYNAMIC_TOOLS=1")
}
