package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"understudy/internal/agent"
	"understudy/internal/app"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox"
	"understudy/internal/state/job"
)

func (s session) await(id string) job.Snapshot {
	s.Helper()
	return *resultOf[waited](s, "wait", `{"seconds": 600, "job_id": "`+id+`"}`).Job
}

func (s session) control(id, action string) controlled {
	s.Helper()
	return resultOf[controlled](s, "control_job", fmt.Sprintf(`{"job_id": %q, "action": %q, "message": "Also b."}`, id, action))
}

func TestACallPastTheGraceGoesOnAsAJob(t *testing.T) {
	t.Setenv("UNDERSTUDY_AGENT_SYNC_GRACE_MS", "1")
	server, p := newServer(t, Tree{"a": "old"})
	s := connect(t, server, newClient(), "")
	resultOf[whitelistUpdated](s, "update_command_whitelist", `{"add": [{"name": "sh"}]}`)
	id := resultOf[app.Detached](s, "run_command", `{"argv": ["sh", "-c", "sleep 0.2; echo new > a"]}`).JobID
	ended := s.await(id)
	var ran sandbox.CommandResult
	Check(t, json.Unmarshal(ended.Result, &ran))
	Equal(t, []any{ended.Status, ended.Kind, len(ran.StagedOps)}, []any{"done", "run_command", 1})

	onTop := s.await(resultOf[app.Detached](s, "run_command", `{"argv": ["sh", "-c", "sleep 0.2; cat a"], "on": "`+ran.ChangeID+`"}`).JobID)
	WantText(t, string(onTop.Result), `"stdout":"new\n"`)
	slow := resultOf[app.Detached](s, "run_command", `{"argv": ["tail", "-f", "a"]}`).JobID
	s.refused("control_job", `{"job_id": "`+slow+`", "action": "pause"}`, "only be cancelled")
	s.refused("control_job", `{"job_id": "`+id+`", "action": "cancel"}`, "has ended")
	s.refused("get_job", `{"job_id": "none"}`, "list_jobs")

	// Another server sees them, and tells one that runs from one whose server has died.
	_, err := p.DB.Exec(`INSERT INTO jobs VALUES ('dead', 'chat', '', 0, 0, 'running', 0, '', '')`)
	Check(t, err)
	listed, err := job.NewStore(p.DB).List(t.Context(), p.Scope)
	Check(t, err)
	Equal(t, []string{listed[0].Status, listed[2].ID, listed[3].Status, listed[3].Error[:11]}, []string{"running", id, "error", "interrupted"})
}

func TestAJobIsPausedToldAndCancelled(t *testing.T) {
	asked, answer, again := make(chan struct{}), make(chan struct{}), make(chan struct{})
	first := modeltest.Call("stage_write", `{"path": "a", "content": "x"}`)
	first.Before = func() {
		close(asked)
		<-answer
	}
	server, p := newServer(t, nil, first, modeltest.Turn{Hang: true, Before: func() { close(again) }})
	s := connect(t, server, newClient(), "")
	id := resultOf[app.Detached](s, "run_local_agent", `{"task": "Work", "run_async": true, "timeout_s": 4}`).JobID
	<-asked
	Equal(t, s.control(id, "pause").Control.Paused, true)
	Equal(t, s.control(id, "inject").Control.MailboxPending, 1)
	close(answer)
	time.Sleep(4200 * time.Millisecond) // past the timeout, which a pause does not spend
	now := resultOf[gotJob](s, "get_job", `{"job_id": "`+id+`"}`).Job
	Equal(t, []any{now.Status, now.Progress.Step, now.Control}, []any{"running", 1, job.Control{Paused: true, Mailbox: 1}})
	s.control(id, "resume")
	<-again
	s.control(id, "cancel")
	ended := s.await(id)
	Equal(t, []any{ended.Status, ended.Error, ended.Control.Cancelled}, []any{"error", "cancelled", true})
	var result agent.Result
	Check(t, json.Unmarshal(ended.Result, &result))
	Equal(t, len(result.StagedOps), 1)
	run := agent.Run{ID: result.RunID}
	Check(t, agent.NewLog(p.DB).Fill(t.Context(), &run))
	Equal(t, strings.HasSuffix(run.Transcript[len(run.Transcript)-1].Content, "Also b."), true)
	Equal(t, resultOf[jobList](s, "list_jobs", `{}`).Jobs[0].ID, id)
}

func TestChatAndComplete(t *testing.T) {
	thought := modeltest.Turn{Say: "<think>Hm", CutOff: true}
	server, _ := newServer(t, nil, modeltest.Turn{Say: "<think>Hm.</think>\n{}"}, modeltest.Turn{Say: "One", CutOff: true}, thought)
	s := connect(t, server, newClient(), "")
	answer := resultOf[model.Answer](s, "chat", `{"messages": [{"role": "user", "content": "hi"}], "response_format": {"type": "object"}, "seed": 1.0, "think": null}`)
	Equal(t, []string{answer.Content, answer.Thinking, answer.FinishReason}, []string{"{}", "Hm.", "stop"})
	Equal(t, resultOf[completion](s, "complete", `{"prompt": "Count", "max_tokens": 1}`).FinishReason, "length")
	s.refused("complete", `{"prompt": "Count", "think": true}`, "on thinking", "max_tokens")
	s.refused("chat", `{"messages": [{"role": "me", "content": "hi"}]}`, "system, user or assistant")
	Equal(t, resultOf[model.Health](s, "health_check", `{}`).Models, []string{"relay", "plain", "able"})
}

func TestAWaitEndsBeforeAClientWouldGiveUp(t *testing.T) {
	defer func(was time.Duration) { longestWait = was }(longestWait)
	longestWait = time.Millisecond
	server, _ := newServer(t, nil)
	Equal(t, resultOf[waited](connect(t, server, newClient(), ""), "wait", `{"seconds": 600}`).WaitedS < 600, true)
}
