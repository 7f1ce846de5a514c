//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "understudy/internal/dev/testclient"
)

func benchSearch() {
	root := repository(50_000)
	defer os.RemoveAll(root)
	s := serve(root)
	defer s.Stop()
	defer func(was time.Duration) { pause = was }(pause)
	pause = time.Second
	for _, query := range []string{" 49999", `line +4\d{4}$`} {
		arguments := fmt.Sprintf(`{"query":%q,"is_regex":true,"context_lines":0}`, query)
		ms := medians(11, timed(func() { s.call("search_codebase", arguments) }), peer(root, "rg", "-Sc", "-e", query, "."))
		compare(fmt.Sprintf("search 50,000 files for `%s`", query), ms[0], "ripgrep", ms[1], "within 3 times", ms[1]*3)
	}
}

// benchLoad has 32 clients run tests in remote mode for a minute. Each run's test is named after its filter, so a mixed result shows.
func benchLoad() {
	origin := filepath.Join(scratch, "origin", "o", "r.git")
	Check(os.MkdirAll(origin, 0o755))
	Check(os.WriteFile(origin+"/run.sh", []byte(`mkdir mine && echo "TAP version 13" && echo "ok 1 - $1"`), 0o644))
	Check(Run(origin, "sh", "-c", "git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm bench"))
	cmd := exec.Command(*binary, "serve", "--http", "127.0.0.1:0", "--config", os.DevNull)
	cmd.Env = append(os.Environ(), "DEVPILOT_MODE=remote", "ALLOWED_REPOS=o/r", `TEST_COMMANDS={"o/r":"sh run.sh"}`, "RATE_LIMIT_PER_MIN=0",
		"GIT_BASE_URL=file://"+scratch+"/origin", "WORKSPACES_DIR="+scratch+"/clones", "UNDERSTUDY_STATE_DIR="+scratch+"/load")
	s := OnHTTP(cmd, os.Stderr)
	call := func(filter string) string { return s.Call("run_tests", `{"filter":"`+filter+`"}`).Text }
	for tries := 0; strings.Contains(call("first"), "not ready") && tries < 100; tries++ {
		time.Sleep(100 * time.Millisecond)
	}

	var calls, lost, mixed, refused, slowest atomic.Int64
	storm := func(clients int, length time.Duration) {
		var all sync.WaitGroup
		for c := range clients {
			all.Go(func() {
				for n, end := 0, time.Now().Add(length); n == 0 || time.Now().Before(end); n++ {
					began, name := time.Now(), fmt.Sprintf("c%dn%dx", c, n)
					switch answer := call(name); {
					case length == 0 && strings.Contains(answer, "retry"):
						refused.Add(1)
						slowest.Store(max(slowest.Load(), time.Since(began).Milliseconds()))
					case !strings.Contains(answer, `"success":true`):
						lost.Add(1)
						log.Print(answer)
					case strings.Count(answer, "ok 1 - "+name) != strings.Count(answer, "ok 1 - "):
						mixed.Add(1)
					}
					calls.Add(1)
				}
			})
		}
		all.Wait()
	}
	storm(32, time.Minute)
	made := calls.Load()
	storm(200, 0)
	time.Sleep(2 * time.Second)
	leaked := max(len(s.Children())-1, 0) // one waits
	s.Stop()
	left, _ := filepath.Glob(scratch + "/load/containers/*/*")
	fmt.Printf("| 32 HTTP clients run tests for a minute | %d calls: %d lost, %d mixed; %d containers and %d files left | | none | %s |\n",
		made, lost.Load(), mixed.Load(), leaked, len(left), verdict(lost.Load()+mixed.Load() == 0 && leaked+len(left) == 0))
	fmt.Printf("| 200 calls at once | %d told to retry, the last after %d ms | | at once | %s |\n", refused.Load(), slowest.Load(), verdict(refused.Load() > 0 && slowest.Load() < 1000))
}
