//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"understudy/internal/read"
)

// server is `understudy serve` behind the least possible client.
type server struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// serve returns once initialize is answered. The config is the default, but for env and a wider whitelist.
func serve(root string, env ...string) *server {
	config := filepath.Join(scratch, "config.yaml")
	check(os.WriteFile(config, []byte("state_dir: state\nagent_sync_grace_ms: 36000000\nwrite_mode: write\ncommand_whitelist: {commands: {'true': , sh: , head: }}"), 0o600))
	s := &server{cmd: exec.Command(*binary, "serve", "--config", config)}
	s.cmd.Dir, s.cmd.Env, s.cmd.Stderr = root, append(os.Environ(), env...), os.Stderr
	s.in, s.out = must(s.cmd.StdinPipe()), bufio.NewReader(must(s.cmd.StdoutPipe()))
	check(s.cmd.Start())
	s.request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func (s *server) stop() {
	check(s.in.Close())
	check(s.cmd.Wait())
}

func (s *server) request(method, params string) []byte {
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	return must(s.out.ReadBytes('\n'))
}

type result struct {
	ExitCode   int            `json:"exit_code"`
	DurationMs int64          `json:"duration_ms"`
	ChangeID   string         `json:"change_id"`
	Files      int            `json:"files"`
	Summaries  []read.Summary `json:"summaries"`

	text string
}

func (s *server) call(tool, arguments string) result {
	line := s.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	var answer struct {
		Result struct {
			StructuredContent *result
			Content           []struct{ Text string }
		}
	}
	if check(json.Unmarshal(line, &answer)); answer.Result.StructuredContent == nil || answer.Result.StructuredContent.ExitCode != 0 {
		log.Panicf("%s failed: %s", tool, line)
	}
	answer.Result.StructuredContent.text = answer.Result.Content[0].Text
	return *answer.Result.StructuredContent
}

func (s *server) run(argv ...string) result {
	return s.call("run_command", fmt.Sprintf(`{"argv":%s}`, must(json.Marshal(argv))))
}

// megabytes reads a figure such as VmRSS off a process's status.
func megabytes(pid, key string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/"+pid+"/status"))), key+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024 / 1e6
}

func (s *server) pid() string { return strconv.Itoa(s.cmd.Process.Pid) }

func (s *server) children() (pids []string) {
	for _, list := range must(filepath.Glob("/proc/" + s.pid() + "/task/*/children")) {
		pids = append(pids, strings.Fields(string(must(os.ReadFile(list))))...)
	}
	return pids
}
