package mcp

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/executor/embedded"
	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/config"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func newServer(t *testing.T, files Tree, script ...modeltest.Turn) (*Server, *sandboxtest.Project) {
	return newServerWith(t, "", files, script...)
}

func newServerWith(t *testing.T, yaml string, files Tree, script ...modeltest.Turn) (*Server, *sandboxtest.Project) {
	return newServerOn(t, modeltest.Start(script...), yaml, files)
}

func newServerOn(t *testing.T, models *modeltest.Server, yaml string, files Tree) (*Server, *sandboxtest.Project) {
	return newServerFor(t, app.ServeStdio, models, yaml, files)
}

// newServerFor also returns the project as another process sees it.
func newServerFor(t *testing.T, purpose app.Purpose, models *modeltest.Server, yaml string, files Tree) (*Server, *sandboxtest.Project) {
	t.Cleanup(models.Close)
	p := sandboxtest.New(t, "providers: {local: {type: ollama, base_url: '"+models.URL+"'}}\n"+yaml, files)
	a, err := app.Open(t.Context(), app.Options{ConfigFile: p.Settings.Now().Path, Purpose: purpose})
	Check(t, err)
	t.Cleanup(func() { Check(t, a.Close()) })
	return New(a), p
}

// session is the SDK's client, on the server's stdio.
type session struct {
	*testing.T
	*sdk.ClientSession
}

func connect(t *testing.T, server *Server, client *sdk.Client, version string) session {
	serverIn, toServer := io.Pipe()
	fromServer, serverOut := io.Pipe()
	served := make(chan error)
	go func() { served <- server.ServeStdio(context.WithoutCancel(t.Context()), serverIn, serverOut) }()
	cs, err := client.Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, &sdk.ClientSessionOptions{ProtocolVersion: version})
	Check(t, err)
	t.Cleanup(func() {
		_ = cs.Close()
		<-served
	})
	return session{t, cs}
}

func newClient() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
}

func (s session) try(name, arguments string) (text string, failed bool) {
	s.Helper()
	result, err := s.CallTool(s.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	Check(s, err)
	text = result.Content[0].(*sdk.TextContent).Text
	if !result.IsError {
		var fromText any
		Check(s, json.Unmarshal([]byte(text), &fromText))
		Equal(s, result.StructuredContent, fromText)
	}
	return text, result.IsError
}

func resultOf[Result any](s session, name, arguments string) (result Result) {
	s.Helper()
	text, failed := s.try(name, arguments)
	if failed {
		s.Fatalf("%s: %s", name, text)
	}
	Check(s, json.Unmarshal([]byte(text), &result))
	return result
}

func (s session) refused(name, arguments string, why ...string) {
	s.Helper()
	text, failed := s.try(name, arguments)
	WantText(s, text, why...)
	Equal(s, failed, true)
}

func TestTheMainJob(t *testing.T) {
	server, p := newServer(t, Tree{"a": "old\n"}, modeltest.Call("stage_write", `{"path":"a","content":"new\n"}`), modeltest.Turn{Say: "Done."})
	s := connect(t, server, newClient(), "")
	run := resultOf[agent.Result](s, "run_local_agent", `{"task":"Edit a.","think":false,"model":null}`)
	id := `"op_id":"` + run.ChangeID + `"`
	Equal(t, run.StagedOps[0].Path, p.Root+"/a")
	Equal(t, resultOf[change.Verdict](s, "verify_staged", `{`+id+`,"argv":["grep","new","a"]}`).OK, true)
	review := resultOf[app.Diff](s, "get_diff", `{`+id+`}`)
	WantText(t, review.Diff, "-old\n+new\n")
	Equal(t, review.Verdict.OK, true)

	commit := `{` + id + `,"path":"a","summary":"edit"}`
	s.refused("commit_write", commit, "propose", "set_write_mode")
	WantTree(t, p.Root, Tree{"a": "old\n"})
	resultOf[writeModeSet](s, "set_write_mode", `{"mode":"write"}`)
	commitID := `{"commit_id":"` + resultOf[change.Committed](s, "commit_write", commit).CommitID + `"}`
	WantTree(t, p.Root, Tree{"a": "new\n"})
	Equal(t, resultOf[commitList](s, "list_commits", `{}`).Commits[0].Summary, "edit")

	resultOf[writeModeSet](s, "set_write_mode", `{"mode":"propose"}`)
	s.refused("uncommit_write", commitID, "propose")
	revert := resultOf[app.Diff](s, "revert_write", commitID)
	WantText(t, revert.Diff, "-new\n+old\n")
	Equal(t, resultOf[change.Discarded](s, "discard_write", `{"op_id":"`+revert.OpID+`"}`).Discarded, true)
	resultOf[writeModeSet](s, "set_write_mode", `{"mode":"write"}`)
	resultOf[change.Undone](s, "uncommit_write", commitID)
	WantTree(t, p.Root, Tree{"a": "old\n"})
	Equal(t, resultOf[app.Listing](s, "list_staged", `{}`).Ops, []app.ListedOp{})
}

func TestALongDiffIsPagedWhole(t *testing.T) {
	server, p := newServer(t, Tree{"a": strings.Repeat("\"old\"\t<\n", 6000)})
	s := connect(t, server, newClient(), "")
	id := resultOf[change.Receipt](s, "run_command", `{"argv":["sed","-i","s/old/new/","a"]}`).ChangeID
	var patch string
	for page := (app.Diff{}); patch == "" || page.NextOffset != 0; patch += page.Diff {
		offset, _ := json.Marshal(page.NextOffset)
		page = resultOf[app.Diff](s, "get_diff", `{"op_id":"`+id+`","offset":`+string(offset)+`}`)
	}
	Tree{"patch": patch}.Write(t, p.Root)
	Shell(t, p.Root, `git apply patch; rm patch`)
	WantTree(t, p.Root, Tree{"a": strings.Repeat("\"new\"\t<\n", 6000)})
}

func TestBadCallsAreToolErrors(t *testing.T) {
	server, _ := newServer(t, nil)
	s := connect(t, server, newClient(), "")
	s.refused("run_command", `{}`, `"argv" is missing`)
	s.refused("run_command", `{"argv":"ls"}`, "argv")
	s.refused("run_command", `{"argv":["ls"],"dir":"."}`, `unknown argument "dir"`, "cwd")
	s.refused("run_command", `{"argv":["sh"]}`, "update_command_whitelist")
	s.refused("get_diff", `{"op_id":"nope"}`, "unknown id", "list_staged")
	s.refused("get_output", `{"id":"nope"}`, "unknown output id")
	s.refused("set_write_mode", `{"mode":"yolo"}`, "propose")
	resultOf[whitelistUpdated](s, "update_command_whitelist", `{"add":[{"name":"sh","allow_args":["-c"]}]}`)
	Equal(t, resultOf[change.Verdict](s, "run_command", `{"argv":["sh","-c","exit 3"]}`).ExitCode, 3)
}

func TestSchemasSuitStrictClients(t *testing.T) {
	server, _ := newServerWith(t, "tools: all", nil)
	listed, err := connect(t, server, newClient(), "").ListTools(t.Context(), nil)
	Check(t, err)
	Equal(t, len(listed.Tools), len(server.tools))
	for _, tool := range listed.Tools {
		data, err := json.Marshal(tool.InputSchema)
		Check(t, err)
		var top struct {
			Type                string
			Properties          map[string]json.RawMessage
			AnyOf, OneOf, AllOf []json.RawMessage
		}
		Check(t, json.Unmarshal(data, &top))
		if top.Type != "object" || top.Properties == nil || tool.Name == "summarize" && top.Properties["glob"] == nil || top.AnyOf != nil || top.OneOf != nil || top.AllOf != nil || strings.Contains(string(data), `"type":[`) {
			t.Errorf("%s: %s", tool.Name, data)
		}
	}
}

//nolint:staticcheck // The protocol has deprecated roots, but clients still send them.
func TestTheClientsRootsCount(t *testing.T) {
	for _, version := range []string{"2025-06-18", roundTripVersion} {
		server, p := newServer(t, nil)
		theirs, client := Dir(t)+"/a b", newClient()
		Tree{"": Folder}.Write(t, theirs)
		client.AddRoots(&sdk.Root{URI: "file://" + strings.ReplaceAll(theirs, " ", "%20")}, &sdk.Root{URI: "file:///"})
		info := resultOf[config.Info](connect(t, server, client, version), "get_server_info", `{}`)
		Equal(t, info.AllowedRoots, []policy.Root{{Path: p.Root, Source: policy.FromConfig}, {Path: theirs, Source: policy.FromClient}})
		WantText(t, strings.Join(info.Warnings, ""), "the whole file system")
	}
}

func TestACancelledCallStagesItsWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server, p := newServer(t, nil, modeltest.Call("stage_write", `{"path":"a","content":"x"}`), modeltest.Turn{Hang: true, Before: cancel})
	_, err := connect(t, server, newClient(), "").CallTool(ctx, &sdk.CallToolParams{Name: "run_local_agent", Arguments: json.RawMessage(`{"task":"x"}`)})
	WantError(t, err, "canceled")
	var staged []*change.Change
	for ; len(staged) == 0; time.Sleep(10 * time.Millisecond) { // a cancelled call has no answer to wait for
		staged, err = p.Changes.List(t.Context(), p.Scope)
		Check(t, err)
	}
	Equal(t, staged[0].Unfinished, "cancelled")
}

func TestEveryStepHasWords(t *testing.T) {
	for step := advice.None + 1; step < advice.Steps; step++ {
		if words.Say(step, advice.Facts{}) == "" {
			t.Errorf("step %d has none", step)
		}
	}
}

func TestAFailureNamesItsKind(t *testing.T) {
	server, p := newServerWith(t, "write_mode: write", Tree{"a": "old\n", ".env": "A=1\n"})
	s := connect(t, server, newClient(), "")
	commit := func(argv string) string {
		id := resultOf[change.Receipt](s, "run_command", `{"argv":`+argv+`}`).ChangeID
		return `{"op_id":"` + id + `","path":".","summary":"edit"}`
	}
	conflicting, protected := commit(`["sed","-i","s/old/new/","a"]`), commit(`["sed","-n","w CLAUDE.md","a"]`)
	Tree{"a": "the user's\n"}.Write(t, p.Root)
	for _, c := range []struct {
		tool, arguments string
		kind            fault.Kind
		next            string
	}{
		{"get_diff", `{"op_id":"nope"}`, fault.NotFound, "list_staged"},
		{"commit_write", conflicting, fault.Conflict, "merge keeps both"},
		{"commit_write", protected, fault.Protected, "with allow_protected"},
		{"run_command", `{"argv":["sh"]}`, fault.Denied, "update_command_whitelist"},
		{"summarize", `{"path":".env"}`, fault.Denied, ".env"},
		{"run_local_agent", `{"task":"x","files":["a"` + strings.Repeat(`,"a"`, 50) + `]}`, fault.OverLimit, "in paths"},
	} {
		result, err := s.CallTool(t.Context(), &sdk.CallToolParams{Name: c.tool, Arguments: json.RawMessage(c.arguments)})
		Check(t, err)
		WantText(t, result.Content[0].(*sdk.TextContent).Text, c.next)
		Equal(t, result.Meta[faultKey], any(string(c.kind)))
	}
}
