//go:build linux

package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lasting"
)

// openSandbox returns the start of the arguments for a call on it.
func (s session) openSandbox(arguments string) string {
	s.Helper()
	s.Setenv("PATH", "/usr/bin:/bin") // any other folder on it would be copied
	return `{"sandbox_id":"` + resultOf[app.OpenedSandbox](s, "open_sandbox", arguments).ID + `"`
}

func (s session) runIn(box, script string) sandbox.CommandResult {
	s.Helper()
	return resultOf[sandbox.CommandResult](s, "run_command", fmt.Sprintf(`%s,"argv":["sh","-c",%q]}`, box, script))
}

// until calls a tool until its answer has a text.
func (s session) until(name, arguments, want string) string {
	s.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if said, _ := s.try(name, arguments); strings.Contains(said, want) {
			return said
		} else if time.Since(began) > time.Minute {
			s.Fatalf("%s never said %q, but: %s", name, want, said)
		}
	}
}

func TestASandboxKeepsItsProcessesAndStagesAsItGoes(t *testing.T) {
	server, p := newServerWith(t, withShell+"write_mode: write", Tree{"a": "1\n2\n3\n", ".gitignore": "dist\n"})
	s := connect(t, server, newClient(), "")
	box := s.openSandbox(`{"on":"` + s.stageScript("echo base >b") + `"}`)
	started := resultOf[lasting.Started](s, "run_command", box+`,"background":true,"argv":["sh","-c","echo serving; until test -e /tmp/stop; do sleep 0.02; done; exit 3"]}`)
	printed := `{"id":"` + started.StdoutID + `"}`
	s.until("get_output", printed, "serving")

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = s.CallTool(ctx, &sdk.CallToolParams{Name: "run_command", Arguments: json.RawMessage(box + `,"argv":["sh","-c","echo $$ >/tmp/pid; sleep 600"]}`)})
	}()
	s.runIn(box, `until test -s /tmp/pid; do sleep 0.02; done`)
	cancel()
	s.runIn(box, `while kill -0 $(cat /tmp/pid); do sleep 0.02; done`)

	Equal(t, s.runIn(box, `sed -i s/1/one/ a; echo junk >junk; mkdir dist; echo built >dist/app`).ChangeID, "")
	first := resultOf[lasting.Staged](s, "stage_sandbox", box+`}`)
	WantText(t, s.said("verify_staged", `{"op_id":"`+first.ChangeID+`","argv":["sh","-c","cat b && ! test -e /tmp/pid"]}`), `"ok":true`)
	Equal(t, resultOf[lasting.Staged](s, "stage_sandbox", box+`}`).ChangeID, first.ChangeID)
	s.said("commit_write", `{"op_id":"`+first.ChangeID+`","path":".","summary":"s"}`)
	Shell(t, p.Root, `rm b`)

	Equal(t, s.runIn(box, fmt.Sprintf(`kill -0 %d && sed -i s/one/ONE/ a && rm junk && touch /tmp/stop`, started.PID)).ExitCode, 0)
	s.until("get_output", printed, "[ended with exit code 3]")
	last := resultOf[lasting.Staged](s, "close_sandbox", box+`,"keep":["dist"]}`)
	s.said("commit_write", `{"op_id":"`+last.ChangeID+`","path":".","summary":"s"}`)
	WantTree(t, p.Root, Tree{"a": "ONE\n2\n3\n", ".gitignore": "dist\n", "dist/app": "built\n"})
	s.refused("run_command", box+`,"argv":["cat"]}`, "is closed: its work was staged as "+last.ChangeID, "open_sandbox")
}

func TestBadCallsOnASandbox(t *testing.T) {
	server, _ := newServerWith(t, withShell+"limits: {max_sandboxes: 1}", Tree{".env": "SECRET"})
	s := connect(t, server, newClient(), "")
	box := s.openSandbox(`{}`)
	s.refused("open_sandbox", `{}`, "limits.max_sandboxes")
	s.refused("stage_sandbox", `{"sandbox_id":"nope"}`, `no sandbox "nope"`, "open_sandbox")
	s.refused("run_command", `{"argv":["cat"],"background":true}`, "sandbox_id")
	s.refused("run_command", box+`,"argv":["rm","a"]}`, "whitelist")
	s.refused("run_command", box+`,"argv":["rm","a"],"background":true}`, "whitelist")
	s.refused("run_command", box+`,"argv":["cat"],"on":"last"}`, "when it opens")
	s.refused("run_command", box+`,"argv":["cat"],"cwd":"/etc"}`, "outside the roots")
	s.refused("run_command", box+`,"argv":["cat"],"cwd":"absent","background":true}`, "no such file")
	s.refused("close_sandbox", box+`,"keep":[".."]}`, "keep: ")
	Equal(t, s.runIn(box, `cat .env`).Stdout, "")
}

func TestASandboxThatIsLeftIsStagedAsUnfinished(t *testing.T) {
	server, _ := newServerWith(t, withShell+"limits: {sandbox_idle_s: 1}", nil)
	s := connect(t, server, newClient(), "")
	box := s.openSandbox(`{}`)
	s.runIn(box, `sleep 1.3; echo work >a`)
	s.until("list_staged", `{}`, "the sandbox was idle for 1s")
	s.until("stage_sandbox", box+`}`, "idle for 1s, and its work was staged as")
}

func TestASandboxBelongsToItsClient(t *testing.T) {
	server, _ := newServerWith(t, withShell+"http: {public: true, rate_limit_per_min: 0}", nil)
	site := serveHTTP(t, server)
	owner, other := site.connect(newClient(), "2025-06-18"), site.connect(newClient(), "2025-06-18")
	box := owner.openSandbox(`{}`)
	owner.runIn(box, `echo work >a`)
	other.refused("run_command", box+`,"argv":["cat","a"]}`, "no sandbox")
	other.refused("close_sandbox", box+`}`, "no sandbox")
	Check(t, owner.Close())
	other.until("list_staged", `{}`, "its client left")
}

func TestASandboxIsOutOfReachOnceItsRootIs(t *testing.T) {
	server, _ := newServerWith(t, withShell, nil)
	client, root := newClient(), "file://"+Dir(t)
	client.AddRoots(&sdk.Root{URI: root}) //nolint:staticcheck // clients still send roots
	s := connect(t, server, client, "")
	box := s.openSandbox(`{}`)
	client.RemoveRoots(root) //nolint:staticcheck // likewise
	s.until("run_command", box+`,"argv":["cat"]}`, "outside the roots")
}
