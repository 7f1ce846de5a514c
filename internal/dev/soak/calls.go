//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"

	"understudy/internal/change"
	. "understudy/internal/dev/testclient"
	"understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox"
)

// client makes calls whose answers must hold a mark that no other call has.
type client struct {
	project
	server *Server
	ui     *page
	random *rand.Rand
	made   *atomic.Int64
	writes *writes
	name   string // of the file that only it commits to
	mark   string
}

// writes counts the commits and undos of all clients.
type writes struct{ begun, ended atomic.Int64 }

var errands = []func(*client){
	(*client).commit, (*client).commit, (*client).delegate, (*client).job, (*client).read, (*client).test,
	(*client).output, (*client).list, (*client).fail, (*client).vanish, (*client).session,
	(*client).merge, (*client).sandbox, (*client).review,
}

func (c *client) errand() {
	c.mark = fmt.Sprintf("mark%016x", c.random.Uint64())
	errands[c.random.IntN(len(errands))](c)
}

// call wants the answer to hold want.
func (c *client) call(want, tool, format string, args ...any) Answer {
	c.made.Add(1)
	answer := c.server.Call(tool, fmt.Sprintf(format, args...))
	if !strings.Contains(answer.Text, want) {
		log.Panicf("%s: no %q in %s", tool, want, answer.Text)
	}
	return answer
}

// write is call for a tool that changes the project.
func (c *client) write(want, tool, format string, args ...any) Answer {
	c.writes.begun.Add(1)
	defer c.writes.ended.Add(1)
	return c.call(want, tool, format, args...)
}

var (
	passed = regexp.MustCompile(`^\{"ok":true|"passed":true`)
	stale  = regexp.MustCompile(`"reason":"the project (did not stay as it was|has changed since)`)
)

// wantPass wants a check to pass. Its verdict may instead be stale, but only if another client wrote meanwhile.
func (c *client) wantPass(check func() Answer) {
	endedBefore := c.writes.ended.Load()
	answer := check().Text
	wasDisturbed := c.writes.begun.Load() > endedBefore
	if wasDisturbed && stale.MatchString(answer) {
		return
	}
	if !passed.MatchString(answer) {
		log.Panicf("a check did not pass: %s", answer)
	}
}

const exitedZero = `"exit_code":0`

func (c *client) commit() {
	id := As[change.Receipt](c.call(c.name, "run_command", `{"argv":%s}`, shell("echo "+c.mark+" >"+c.name))).ChangeID
	c.call("+"+c.mark, "get_diff", `{"op_id":%q}`, id)
	c.wantPass(func() Answer {
		return c.call(exitedZero, "verify_staged", `{"op_id":%q,"argv":["grep",%q,%q]}`, id, c.mark, c.name)
	})
	switch c.random.IntN(4) {
	case 0: // it is left to expire
	case 1:
		c.call(`"discarded":true`, "discard_write", `{"op_id":%q}`, id)
	default:
		before := c.file()
		done := As[change.Committed](c.write(id, "commit_write", `{"op_id":%q,"path":%q,"summary":"soak"}`, id, c.name))
		if c.wantFile(c.mark + "\n"); c.random.IntN(2) == 0 {
			c.write("undo_commit_id", "uncommit_write", `{"commit_id":%q}`, done.CommitID)
			c.wantFile(before)
		}
	}
}

func (c *client) file() string { return string(Must(os.ReadFile(c.root + "/" + c.name))) }

func (c *client) wantFile(content string) { testkit.Equal(fatal{}, c.file(), content) }

// save writes its file as an editor would.
func (c *client) save(content string) {
	c.writes.begun.Add(1)
	defer c.writes.ended.Add(1)
	Check(os.WriteFile(c.root+"/"+c.name, []byte(content), 0o644))
}

func (c *client) merge() {
	const between = "1\n2\n3\n4\n"
	c.save(between)
	time.Sleep(2 * sandbox.ClockLag)
	id := As[change.Receipt](c.call(c.name, "run_command", `{"argv":%s}`, shell("echo "+c.mark+" >>"+c.name))).ChangeID
	c.save("mine\n" + between)
	c.write("commit_id", "commit_write", `{"op_id":%q,"path":%q,"summary":"soak","merge":true}`, id, c.name)
	c.wantFile("mine\n" + between + c.mark + "\n")
}

// sandbox leaves a process running in one that lasts.
func (c *client) sandbox() {
	id := As[struct {
		ID string `json:"sandbox_id"`
	}](c.call("sandbox_id", "open_sandbox", `{}`)).ID
	c.call("out_", "run_command", `{"sandbox_id":%q,"background":true,"argv":%s}`, id, shell("sleep 600"))
	c.call(exitedZero, "run_command", `{"sandbox_id":%q,"argv":%s}`, id, shell("echo "+c.mark+" >"+c.mark))
	c.call(c.mark, "stage_sandbox", `{"sandbox_id":%q}`, id)
	c.call(c.mark, "close_sandbox", `{"sandbox_id":%q}`, id)
}

var markInPrompt = regexp.MustCompile(`mark[0-9a-f]{16}`)

// scriptedModel writes the mark of an agent's task to a file, and finds that of a text.
func scriptedModel(req api.ChatRequest) modeltest.Turn {
	switch mark := markInPrompt.FindString(modeltest.Prompt(req)); {
	case len(req.Tools) == 0:
		return modeltest.Finder(mark)(req)
	case len(req.Messages) <= 2:
		return modeltest.Call("stage_write", fmt.Sprintf(`{"path":"new","content":%q}`, mark))
	}
	return modeltest.Turn{Say: "Done."}
}

func (c *client) delegate() {
	c.wantPass(func() Answer {
		return c.call(exitedZero, "run_local_agent", `{"task":"Write %s.","check":["grep",%[1]q,"new"]}`, c.mark)
	})
}

func (c *client) job() {
	c.wantPass(func() Answer {
		started := As[struct {
			JobID string `json:"job_id"`
		}](c.call("job_id", "run_local_agent", `{"task":"Write %s.","check":["grep",%[1]q,"new"],"run_async":true}`, c.mark))
		return c.call(exitedZero, "wait", `{"job_id":%q,"seconds":120}`, started.JobID)
	})
}

func (c *client) read() {
	c.call(c.mark, "summarize", `{"text":"A line with %s in it."}`, c.mark)
	c.call("needle", "search_codebase", `{"query":"needle|%s","is_regex":true}`, c.mark)
}

func (c *client) test() { c.call(`"success":true`, "run_tests", `{}`) }

func (c *client) output() {
	cut := c.call("out_", "run_command", `{"argv":%s}`, shell("seq 20000; echo "+c.mark+"; seq 20000"))
	c.call(c.mark, "get_output", `{"id":%q,"pattern":"mark"}`, regexp.MustCompile(`out_\w+`).FindString(cut.Text))
}

func (c *client) list() {
	c.call("changes", "list_staged", `{}`)
	c.call("jobs", "list_jobs", `{}`)
}

func (c *client) fail() {
	c.call("denied", "summarize", `{"path":".env"}`)
	c.call(`"timed_out":true`, "run_command", `{"argv":%s,"timeout_s":0.2}`, shell("sleep 600 & sleep 600"))
}

// vanish hangs up on a command that would go on for ten minutes.
func (c *client) vanish() {
	c.made.Add(1)
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(c.random.Int64N(int64(time.Second))))
	defer cancel()
	c.server.HTTP(ctx, http.MethodPost, "", ToolCall("run_command", `{"argv":`+shell("touch half; sleep 600")+`}`))
}

func (c *client) session() {
	c.made.Add(1)
	ctx := context.Background()
	_, id := c.server.HTTP(ctx, http.MethodPost, "", Request("initialize", Initialize))
	answer, _ := c.server.HTTP(ctx, http.MethodPost, id, ToolCall("run_command", `{"argv":`+shell("echo "+c.mark)+`}`))
	testkit.WantText(fatal{}, answer.Text, `"stdout":"`+c.mark)
	c.server.HTTP(ctx, http.MethodDelete, id, "")
}
