//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	. "understudy/internal/dev/testclient"
	"understudy/internal/reading"
)

type server struct{ *Server }

// configFile writes a config that is the default, but for a wider whitelist.
func configFile() string {
	config := filepath.Join(scratch, "config.yaml")
	Check(os.WriteFile(config, []byte("state_dir: state\nagent_sync_grace_ms: 36000000\nwrite_mode: write\ncommand_whitelist: {commands: {'true': , sh: , head: , sed: }}"), 0o600))
	return config
}

// serve returns once initialize is answered.
func serve(root string, env ...string) server {
	cmd := exec.Command(*binary, "serve", "--config", configFile())
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(os.Environ(), env...), os.Stderr
	return server{OnStdio(cmd)}
}

type result struct {
	ExitCode   int               `json:"exit_code"`
	DurationMs int64             `json:"duration_ms"`
	ChangeID   string            `json:"change_id"`
	PatchPath  string            `json:"patch_path"`
	Files      json.RawMessage   `json:"files"` // a count, or a list
	Success    bool              `json:"success"`
	Cause      string            `json:"cause"`
	Summaries  []reading.Summary `json:"summaries"`

	text string
}

func (s server) call(tool, arguments string) result {
	answer := s.Call(tool, arguments)
	r := As[result](answer)
	if r.text = answer.Text; r.ExitCode != 0 {
		log.Panicf("%s failed: %s", tool, r.text)
	}
	return r
}

func (s server) run(argv ...string) result {
	return s.call("run_command", fmt.Sprintf(`{"argv":%s}`, Must(json.Marshal(argv))))
}
