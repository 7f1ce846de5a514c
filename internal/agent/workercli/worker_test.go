package workercli

import (
	"os"
	"strings"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/agent"
	"understudy/internal/agent/customtool"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

type rig struct {
	*sandboxtest.Project
	t      *testing.T
	server *modeltest.Server
}

func newRig(t *testing.T, yaml string, files Tree, script ...modeltest.Turn) rig {
	server := modeltest.Start(script...)
	t.Cleanup(server.Close)
	t.Setenv("MODEL_KEY", "SECRET")
	return rig{sandboxtest.New(t, "providers: {local: {type: ollama, api_key_env: MODEL_KEY, base_url: '"+server.URL+"'}}\n"+yaml, files), t, server}
}

func (r rig) run(task Task) *Result {
	r.t.Helper()
	builtIn := agent.New(model.Providers{Settings: r.Settings}, r.Sandbox, r.Changes, agent.NewLog(r.DB), customtool.NewRegistry(r.Settings, r.DB, agent.ToolNames))
	task.Source = "execute_task"
	result, err := New(model.Providers{Settings: r.Settings}, r.Sandbox, builtIn).Run(r.t.Context(), r.Scope, task)
	Check(r.t, err)
	return result
}

// useScript makes a shell script the worker CLI.
func useScript(t *testing.T, script string) {
	dir := Dir(t)
	Tree{"cli": Executable + "#!/bin/sh\n" + script}.Write(t, dir)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("WORKER_CLI_BIN", "cli")
}

func TestTheWorkerReachesOnlyChatAndTheList(t *testing.T) {
	NeedPrograms(t, "curl")
	useScript(t, `printf %s "$2" > prompt; env | grep SECRET; curl -s "$OPENAI_BASE_URL/models"; curl -s "${OPENAI_BASE_URL%/v1}/api/pull" -d '{}'
		curl -s "$OPENAI_BASE_URL/chat/completions" -d '{"model": "relay", "messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]}'`)
	files := Tree{"app/" + conventionsFile: "Use tabs.", "app/a": "content"}
	r := newRig(t, "", files, modeltest.Turn{Say: "hello"})
	result := r.run(Task{Text: "The task.", Dir: "app", ContextFiles: []string{r.Root + "/app/a", "none"}})
	WantText(t, result.Stdout, `"id":"able"`, "serves only", `"content":"hello"`)
	Equal(t, strings.Contains(result.Stdout, "SECRET"), false)
	Equal(t, []any{result.Status, result.FilesChanged, *result.Warning, r.server.Requests()[0].Model}, []any{"success", []string{"prompt"}, "the context file none does not exist", "able"})
	prompt, err := r.Changes.Content(t.Context(), result.Change.Ops[0].New)
	Check(t, err)
	WantText(t, string(prompt), opening+"\n\nThe project's conventions:\nUse tabs.", `The file "a":`, "The task.\n\n"+closing)
	WantTree(t, r.Root, files)
}

func TestAWorkerThatTimesOutKeepsItsOutputAndItsChange(t *testing.T) {
	useScript(t, `wc -c; echo more >> dirty; sleep 600`)
	r := newRig(t, "auto_commit: [execute_task]", Tree{"dirty": "", "big": strings.Repeat("x", 200_000)})
	result := r.run(Task{Text: "x", ContextFiles: []string{"big"}, Timeout: 3})
	Equal(t, []any{result.Status, result.Stdout[:3], result.FilesChanged, result.CommitID}, []any{"timeout", "200", []string{"dirty"}, ""})
}

func TestWithNoCLITheAgentDoesTheTask(t *testing.T) {
	t.Setenv("WORKER_CLI_BIN", "absent-cli")
	done := modeltest.Turn{Say: "Done."}
	r := newRig(t, "auto_commit: [execute_task]", nil,
		modeltest.Call("stage_write", `{"path":"a","content":"x"}`), done, modeltest.Call("stage_write", `{"path":".envrc","content":"x"}`), done, done)
	result := r.run(Task{Text: "x"})
	Equal(t, result.Worker == BuiltIn && result.CommitID != "", true)
	WantText(t, *result.Warning, "absent-cli is not installed", "built-in agent")
	WantText(t, *r.run(Task{Text: "x"}).Warning, "left the change staged")
	WantText(t, *r.run(Task{Text: "x"}).Warning, "changed no file")
	WantTree(t, r.Root, Tree{"a": "x"})
}

// The model is scripted, since Qwen Code's prompt is larger than a tiny model's context.
func TestSlowRealQwenCode(t *testing.T) {
	bin := os.Getenv("TEST_AGENTS_BIN")
	if bin == "" {
		Absent(t, "TEST_AGENTS_BIN names no folder with Qwen Code")
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	root, done := Dir(t), modeltest.Turn{Say: "It is written."}
	r := newRig(t, "limits: {num_ctx: 65536}", nil, modeltest.Call("write_file", `{"file_path":"`+root+`/hello.txt","content":"hello"}`), done, done, done)
	r.Scope = Scope(t, root)
	result := r.run(Task{Text: "Write hello.txt."})
	if result.Status != "success" || result.Worker != "qwen" {
		t.Fatalf("%+v", result)
	}
	Equal(t, result.FilesChanged, []string{"hello.txt"})
	WantText(t, result.Stdout, done.Say)
	WantTree(t, root, Tree{})
}
