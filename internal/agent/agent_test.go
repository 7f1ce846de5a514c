package agent

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/agent/customtool"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/internal/state/output"
	"understudy/internal/text/advice"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

type turn = modeltest.Turn

var call = modeltest.Call

type rig struct {
	*testing.T
	*sandboxtest.Project
	agent  *Agent
	server *modeltest.Server
}

func newRig(t *testing.T, yaml string, files Tree, script ...turn) *rig {
	server := modeltest.Start(script...)
	t.Cleanup(server.Close)
	r := rigOn(t, server.URL, yaml, files)
	r.server = server
	return r
}

func rigOn(t *testing.T, url, yaml string, files Tree) *rig {
	p := sandboxtest.New(t, "providers: {local: {type: ollama, base_url: '"+url+"'}}\n"+yaml, files)
	return &rig{T: t, Project: p, agent: New(model.Providers{Settings: p.Settings}, p.Sandbox, p.Changes, NewLog(p.DB), customtool.NewRegistry(p.Settings, p.DB, ToolNames))}
}

func (r *rig) run(task Task) *Result {
	r.Helper()
	if task.Text == "" {
		task.Text = "Do it."
	}
	result, err := r.agent.Run(advice.With(r.Context(), StepWords()), r.Scope, task)
	Check(r, err)
	return result
}

// told returns what the model was last told before each of its replies but the first.
func (r *rig) told() (said []string) {
	for _, req := range r.server.Requests()[1:] {
		said = append(said, strings.ReplaceAll(req.Messages[len(req.Messages)-1].Content, r.Root, ""))
	}
	return said
}

func (r *rig) commitsTo(result *Result, want Tree) {
	r.Helper()
	_, err := r.Changes.Commit(r.Context(), r.Scope, change.CommitRequest{ID: result.ChangeID, AllowFailed: result.Aborted != ""})
	Check(r, err)
	WantTree(r, r.Root, want)
}

func TestTheAgentSeesItsEditsAndTheCallerSeesOnlyTheDiff(t *testing.T) {
	files := Tree{"a.txt": "PRIVATE\r\nold\r\n", "run": Executable + "x", "gone": "PRIVATE", "dir/b": "b"}
	r := newRig(t, "", files,
		call("stage_edit", `{"path":"a.txt","edits":[{"search":"old","replace":"new\nlast"}]}`),
		call("read_file", `{"path":"/home/nobody/project/a.txt","start_line":2,"end_line":2}`),
		call("stage_write", `{"path":"/run","content":"PRIVATE\n"}`),
		call("stage_delete", `{"path":"gone"}`),
		call("stage_move", `{"from":"dir","to":"moved"}`),
		call("list_dir", `{}`),
		call("search_files", `{"pattern":"^(PRIV|new)"}`),
		call("run_command", `{"argv":["sed","-i","s/b/c/","b"],"cwd":"moved"}`),
		call("verify_staged", `{"argv":["grep","-c","absent","{file}"]}`),
		call("PRIVATE", `{}`),
		turn{Say: "Done."})
	result := r.run(Task{Files: []string{"gone"}})
	Equal(t, r.told(), []string{
		"Saved a.txt, which now has 3 lines.", "new\n[lines 2-2 of 3: read on with start_line 3]", "Saved run, which now has 1 line.",
		"Deleted gone.", "Moved dir to moved.", "a.txt\nmoved/\nrun", "a.txt:1: PRIVATE\na.txt:2: new\nrun:1: PRIVATE\n", "exit code 0\n",
		"The check failed: exit code 1\n/a.txt:0\n/run:0\n",
		"Error: there is no such tool; use one of read_file, list_dir, search_files, stage_edit, stage_write, stage_delete, stage_move, run_command, verify_staged",
	})
	WantText(t, result.Diff, "+new")
	result.Diff = ""
	receipt, err := output.Marshal(result)
	Check(t, err)
	Equal(t, strings.Contains(string(receipt), "PRIVATE"), false)
	Equal(t, result.FinalAnswer+result.Aborted, "Done.")
	Equal(t, result.Change.Checked(), nil) // the model's own check is none
	WantTree(t, r.Root, files)
	r.commitsTo(result, Tree{"a.txt": "PRIVATE\r\nnew\r\nlast\r\n", "run": Executable + "PRIVATE", "moved/b": "c"})
}

func TestTheToolsKeepToThePolicy(t *testing.T) {
	refusals := []struct {
		turn
		want string
	}{
		{call("read_file", `{"path":".env"}`), "is denied"},
		{call("read_file", `{"path":"alias"}`), "is denied"},
		{call("read_file", `{"path":"/etc/passwd"}`), "outside the project"},
		{call("stage_write", `{"path":"/home/nobody/a","content":""}`), "outside the project"},
		{call("stage_write", `{"path":"out/x","content":""}`), "outside the project"},
		{call("stage_write", `{"path":".git/hooks/x","content":""}`), "git's own files"},
		{call("stage_move", `{"from":"a","to":"a.key"}`), "is denied"},
		{call("stage_delete", `{"path":"."}`), "the project folder itself"},
		{call("run_command", `{"argv":["sh"]}`), "not a whitelisted"},
		{call("run_command", `{"argv":["cat",".env"]}`), "No such file"},
		{call("read_file", `{"name":"a"}`), "the arguments are: path"},
	}
	var script []turn
	for _, refusal := range refusals {
		script = append(script, refusal.turn)
	}
	r := newRig(t, "", Tree{".env": "SECRET", "alias": Link + ".env", "out": Link + "/tmp", "a": ""}, append(script, turn{Say: "No."})...)
	result := r.run(Task{})
	for i, said := range r.told() {
		WantText(t, said, refusals[i].want)
	}
	Equal(t, result.EarlierSteps+len(result.Steps), len(refusals))
	Equal(t, result.Steps[0].ToolCalls, []Outcome{{Name: "run_command"}})
	Equal(t, result.ChangeID, "")
}

func TestLongFilesArePagedAndEditedWhole(t *testing.T) {
	long := strings.Repeat("123456789\n", 100_000)
	r := newRig(t, "limits: {max_tool_result_chars: 20}", Tree{"a": long + "end\n"},
		call("read_file", `{"path":"a"}`), call("stage_edit", `{"path":"a","edits":"<<<<<<< SEARCH\nend\n=======\nfin\n>>>>>>> REPLACE"}`), turn{Say: "Done."})
	r.commitsTo(r.run(Task{}), Tree{"a": long + "fin\n"})
	Equal(t, r.told()[0], "123456789\n123456789\n[lines 1-2 of 100001: read on with start_line 3]")
}

func TestARunThatEndsEarlyKeepsItsWork(t *testing.T) {
	read, cut := call("read_file", `{"path":"a"}`), call("stage_write", `{"path":"a","content":"hal"}`)
	cut.CutOff = true
	for want, c := range map[string]struct {
		task Task
		then []turn
	}{
		"timed out after 3s":  {Task{Timeout: 3}, []turn{{Hang: true}}},
		"cancelled":           {Task{}, []turn{{Hang: true}}},
		"limit of 2 steps":    {Task{MaxSteps: 2}, []turn{read}},
		"same read_file call": {Task{}, []turn{read, read, read}},
		"cut off":             {Task{}, []turn{{}, cut, cut}},
		"out of memory":       {Task{}, slices.Repeat([]turn{{Status: 500, Say: "out of memory"}}, 3)},
	} {
		t.Run(want, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if want == "cancelled" {
				c.then[0].Before = cancel
			}
			r := newRig(t, "", nil, append([]turn{call("stage_write", `{"path":"a","content":"whole"}`)}, c.then...)...)
			c.task.Text = "Do it."
			result, err := r.agent.Run(ctx, r.Scope, c.task)
			Check(t, err)
			WantText(t, result.Aborted, want)
			staged, err := r.Changes.Find(t.Context(), r.Scope, result.ChangeID)
			Check(t, err)
			Equal(t, staged.Unfinished, result.Aborted)
			r.commitsTo(result, Tree{"a": "whole"})
		})
	}
}

func TestBadTasksReachNoModel(t *testing.T) {
	r := newRig(t, "run_command: false", Tree{".env": "", "big": strings.Repeat("x", 200_000), "image": "\x00"})
	for want, task := range map[string]Task{
		"task is empty":       {Text: " "},
		"is denied":           {Text: "x", Files: []string{".env"}},
		"does not exist":      {Text: "x", Files: []string{"none"}},
		"binary":              {Text: "x", Files: []string{"image"}},
		"does not fit":        {Text: "x", Files: []string{"big"}},
		"outside the roots":   {Text: "x", Paths: []string{".."}},
		"no provider":         {Text: "x", Provider: "other"},
		`tool "run_command"`:  {Text: "x", AllowedTools: []string{"run_command"}},
		"forwards the model ": {Text: "x", Params: model.Params{Model: "relay"}},
	} {
		_, err := r.agent.Run(t.Context(), r.Scope, task)
		WantError(t, err, want)
	}
	Equal(t, len(r.server.Requests()), 0)
}

// TestSlowRealModel asks only for what the smallest model can do: a well-formed
// call, which runs in the container and is staged.
func TestSlowRealModel(t *testing.T) {
	r := rigOn(t, RealOllama(t), "", nil)
	result := r.run(Task{
		Text: `Call stage_write with {"path": "hello.txt", "content": "hello"}`, AllowedTools: []string{"stage_write"}, MaxSteps: 2,
		Params: model.Params{Model: os.Getenv("TEST_OLLAMA_MODEL"), NumCtx: 2048, Temperature: new(0.0)},
	})
	if result.Change == nil || result.Usage.PromptTokens == 0 {
		t.Fatalf("the model staged nothing: %+v", result)
	}
	WantTree(t, r.Root, Tree{})
	content, err := r.Changes.Content(t.Context(), result.Change.Ops.Files()[0].New)
	Check(t, err)
	WantText(t, strings.ToLower(string(content)), "hello")
}
