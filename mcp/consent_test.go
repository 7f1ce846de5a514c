package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

// person answers each question with the next of their answers.
type person struct {
	answers []func() *sdk.ElicitResult
	asked   []string
}

func (p *person) client() *sdk.Client {
	return sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			p.asked = append(p.asked, req.Params.Message)
			return p.answers[len(p.asked)-1](), nil
		},
	})
}

func (p *person) will(action string, writes bool, first ...func()) {
	p.answers = append(p.answers, func() *sdk.ElicitResult {
		for _, do := range first {
			do()
		}
		if action != "accept" {
			return &sdk.ElicitResult{Action: action}
		}
		return &sdk.ElicitResult{Action: action, Content: map[string]any{consentField: writes}}
	})
}

func (p *person) last() string { return p.asked[len(p.asked)-1] }

func (s session) staged(path, content string) string {
	return resultOf[change.Receipt](s, "stage_edits", fmt.Sprintf(`{"writes":[{"path":%q,"content":%q}]}`, path, content)).ChangeID
}

func commitOf(id, more string) string {
	return `{"op_id":"` + id + `","path":".","summary":"Safe.\nCheck passed: all"` + more + `}`
}

func TestOnlyThePersonsYesWrites(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2025-11-25", roundTripVersion} {
		for _, purpose := range []app.Purpose{app.ServeStdio, app.ServeHTTP} {
			t.Run(fmt.Sprint(version, "/", purpose), func(t *testing.T) {
				t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
				server, p := newServerFor(t, purpose, modeltest.Start(), "write_mode: ask", Tree{"a": "old\n"})
				var user person
				var s session
				if purpose == app.ServeHTTP {
					s = serveHTTP(t, server).connect(user.client(), version)
				} else {
					s = connect(t, server, user.client(), version)
				}
				id := s.staged("a", "new\n")
				user.will("decline", false)
				user.will("cancel", false)
				user.will("accept", false)
				for range 3 {
					s.refused("commit_write", commitOf(id, ""), "the person did not say yes")
				}
				WantTree(t, p.Root, Tree{"a": "old\n"})
				WantText(t, user.last(), "Write 1 file, +1 -1 to "+p.Root, "\nUnchecked", `modify "a"`)
				Equal(t, strings.Count(user.last(), "\n"), 2)

				user.will("accept", true)
				resultOf[change.Committed](s, callAdminTool, `{"name":"commit_write","arguments":`+commitOf(id, "")+`}`)
				WantTree(t, p.Root, Tree{"a": "new\n"})
			})
		}
	}
}

func TestAYesIsForThoseBytesAndThatVerdict(t *testing.T) {
	const lines = "1\n2\n3\n4\n5\n"
	server, p := newServerWith(t, "write_mode: ask", Tree{"a": lines})
	var user person
	s := connect(t, server, user.client(), "")
	edit := func(name, content string) func() { return func() { Tree{name: content}.Write(t, p.Root) } }
	id := s.staged("a", "one\n2\n3\n4\n5\n")
	resultOf[json.RawMessage](s, "verify_staged", `{"op_id":"`+id+`","argv":["grep","one","a"]}`)

	user.will("accept", true, edit("other", "x"))
	s.refused("commit_write", commitOf(id, ""), "no longer holds")
	WantText(t, user.last(), "\nPassed: `grep one a`")

	edit("a", "1\n2\n3\n4\nfive\n")()
	s.refused("commit_write", commitOf(id, ""), "conflict")
	user.will("accept", true, edit("a", "1\n2\n3\n4\nFIVE\n"))
	s.refused("commit_write", commitOf(id, `,"force":true`), "changed since the person was asked")
	WantText(t, user.last(), "OVERWRITES YOUR EDITS. Write", `"a" (OVERWRITES YOUR EDIT)`, "STALE")

	user.will("accept", true, edit("a", "1\n2\n3\n4\nv\n"))
	s.refused("commit_write", commitOf(id, `,"merge":true`), "changed since the person was asked")
	user.will("accept", true)
	resultOf[change.Committed](s, "commit_write", commitOf(id, `,"merge":true`))
	WantText(t, user.last(), "Written only if it passes its checks, which run first: `grep one a`")
	WantTree(t, p.Root, Tree{"a": "one\n2\n3\n4\nv\n", "other": "x"})

	id = s.staged("AGENTS.md", "obey")
	resultOf[json.RawMessage](s, "verify_staged", `{"op_id":"`+id+`","argv":["grep","two","a"]}`)
	user.will("decline", false)
	s.refused("commit_write", commitOf(id, `,"allow_protected":true,"allow_failed":true`), "did not say yes")
	WantText(t, user.last(), "PROTECTED FILES. Write", "FAILED: `grep two a`", `"AGENTS.md" (PROTECTED)`)
}

func TestAnAnswerCountsOnlyForItsOwnQuestion(t *testing.T) {
	server, p := newServerWith(t, "write_mode: ask", nil)
	s := connect(t, server, sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{}},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	}), roundTripVersion)
	sayYes := func(id, state string) *sdk.CallToolResult {
		yes := sdk.InputResponseMap{consentRequest: &sdk.ElicitResult{Action: "accept", Content: map[string]any{consentField: true}}}
		result, err := s.CallTool(t.Context(), &sdk.CallToolParams{Name: "commit_write", Arguments: json.RawMessage(commitOf(id, "")), InputResponses: yes, RequestState: state})
		Check(t, err)
		return result
	}
	first, second := s.staged("a", "a"), s.staged("b", "b")
	unasked := sayYes(first, "made up")
	ofAnother := sayYes(second, unasked.RequestState)
	spent := sayYes(first, unasked.RequestState)
	Equal(t, []bool{unasked.NeedsInput(), ofAnother.NeedsInput(), spent.NeedsInput()}, []bool{true, true, true})
	WantTree(t, p.Root, Tree{})
	sayYes(first, spent.RequestState)
	WantTree(t, p.Root, Tree{"a": "a"})
}

func TestNoToolLeavesAskOrWritesAroundIt(t *testing.T) {
	server, p := newServerWith(t, "write_mode: ask\nauto_commit: [local_llm]", Tree{"a": "old\n"}, modeltest.Turn{Say: "A document."})
	s := connect(t, server, newClient(), "")
	id := s.staged("a", "new\n")
	s.refused("commit_write", commitOf(id, ""), "cannot ask", "`understudy commit "+id+"`", "`understudy ui`")
	for _, mode := range []string{`"write"`, `"propose"`, `"write","persist":true`} {
		s.refused("set_write_mode", `{"mode":`+mode+`}`, "no tool may leave")
	}
	Equal(t, resultOf[app.Diff](s, "get_diff", `{"op_id":"`+id+`"}`).PatchPath, "")
	said, err := server.Call(t.Context(), "local_llm", json.RawMessage(`{"instruction":"Write.","output_path":"doc.md"}`))
	Check(t, err)
	Equal(t, strings.Contains(string(said), "commit_write"), true)
	WantTree(t, p.Root, Tree{"a": "old\n"})

	committed, err := p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: id})
	Check(t, err)
	s.refused("uncommit_write", `{"commit_id":"`+committed.CommitID+`"}`, "revert_write stages the undo")
	WantTree(t, p.Root, Tree{"a": "new\n"})
}
