//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"understudy/internal/change"
	. "understudy/internal/dev/testclient"
)

// page is a running `understudy ui`.
type page struct {
	Process
	cmd            *exec.Cmd
	address, token string
	client         http.Client
}

func startPage(p project) *page {
	ui := &page{cmd: p.command("ui", "--no-open"), client: http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	ui.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	printed := bufio.NewReader(Must(ui.cmd.StdoutPipe()))
	Check(ui.cmd.Start())
	ui.Process = Process(strconv.Itoa(ui.cmd.Process.Pid))
	ui.address, ui.token, _ = strings.Cut(strings.TrimSpace(Must(printed.ReadString('\n'))), "/#token=")
	return ui
}

func (ui *page) stop() {
	Check(ui.cmd.Process.Signal(syscall.SIGTERM))
	Check(ui.cmd.Wait())
}

// ask wants the answer to hold want. With a body, it posts.
func (c *client) ask(want, path, body string) []byte {
	c.made.Add(1)
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	r := Must(http.NewRequest(method, c.ui.address+"/api"+path, strings.NewReader(body)))
	r.Header = http.Header{"Authorization": {"Bearer " + c.ui.token}, "Content-Type": {"application/json"}, "Idempotency-Key": {c.mark + path}}
	answer, err := c.ui.client.Do(r)
	Check(err)
	defer answer.Body.Close()
	said := Must(io.ReadAll(answer.Body))
	if answer.StatusCode != http.StatusOK || !bytes.Contains(said, []byte(want)) {
		log.Panicf("%s: no %q in %s", path, want, said)
	}
	return said
}

// review reads a change on the page, and decides there.
func (c *client) review() {
	id := As[change.Receipt](c.call(c.name, "run_command", `{"argv":%s}`, shell("echo "+c.mark+" >"+c.name))).ChangeID
	c.ask(id, "/changes", "")
	var sheet struct{ Identity string }
	Check(json.Unmarshal(c.ask(c.name, "/sheets/"+id, ""), &sheet))
	c.ask(c.mark, "/sheets/"+id+"/0/hunks?seen="+sheet.Identity, "")
	if c.random.IntN(2) == 0 {
		c.ask(`"discarded":true`, fmt.Sprintf("/changes/%s/discard", id), "{}")
		return
	}
	c.writes.begun.Add(1)
	defer c.writes.ended.Add(1)
	c.ask(change.CommitPrefix+id, fmt.Sprintf("/changes/%s/commit", id), fmt.Sprintf(`{"seen":%q,"ticks":[{"file":0}]}`, sheet.Identity))
	c.wantFile(c.mark + "\n")
}
