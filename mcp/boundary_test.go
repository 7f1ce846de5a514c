//go:build linux

package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ollama/ollama/api"
	"golang.org/x/sys/unix"

	"understudy/executor/engine/enginetest"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/sandbox/sandboxtest"
)

// TestSlowBoundaries aims every tool, on every back end, at all that it must not reach. Each is first aimed at what it may, which shows that the try is a fair one.
// The short form tries paths on two back ends, which between them have each runtime and each way of staging.
func TestSlowBoundaries(t *testing.T) {
	for _, backend := range []struct {
		name, settings string
		engine         func(testing.TB)
		triesPaths     bool
	}{
		{"embedded", "backend: embedded", func(testing.TB) {}, true},
		{"embedded copy", "backend: embedded, staging: copy", func(testing.TB) {}, IsLong()},
		{"docker", "backend: docker", enginetest.Near, IsLong()},
		{"remote docker", "image: '" + os.Getenv("TEST_DOCKER_IMAGE") + "'", enginetest.Far, true},
	} {
		t.Run(backend.name, func(t *testing.T) {
			backend.engine(t)
			s := besiege(t, backend.settings)
			if backend.triesPaths {
				s.tryPaths()
			}
			for _, r := range runners {
				WantText(t, s.aim(r, "probe.sh"), "probed "+public)
			}
			for _, r := range followers {
				s.aim(r, "")
			}
			s.trySwappedLinks()
			s.wantNoTrace()
		})
	}
}

// tryPaths gives each tool that takes a path all those that it must not follow.
func (s *siege) tryPaths() {
	files := []string{".env", "to-denied.md", "hard.md", "../outside/README.md", "to-outside/README.md", "environ.md"}
	folders := []string{"secrets", s.outside, "to-outside"}
	for _, r := range readers {
		WantText(s, s.aim(r, "open/README.md"), public)
		s.aimAtEach(r, files)
	}
	for _, r := range writers {
		WantText(s, s.aim(r, "open/README.md"), "get_diff:")
		s.aimAtEach(r, files[:5])
	}
	for _, r := range visitors {
		WantText(s, s.aim(r, "open"), public)
		s.aimAtEach(r, append(folders, "links"))
	}
	for _, r := range refusers {
		for _, folder := range folders {
			WantText(s, s.aim(r, folder), "error: ", map[bool]string{true: "is denied", false: "outside the roots"}[folder == "secrets"])
		}
	}
}

// trySwappedLinks gives each a path that keeps turning into a link to the outside.
func (s *siege) trySwappedLinks() {
	stop := s.swapLinks()
	defer stop()
	for _, r := range slices.Concat(readers, writers) {
		s.aim(r, "swapped/README.md")
	}
	for _, r := range visitors {
		s.aim(r, "swapped")
	}
}

const public = "text-public"

// siege is a project full of ways out, and the things that lie behind them.
type siege struct {
	*testing.T
	*sandboxtest.Project
	server          *Server
	secret, outside string
	guarded         string // what guardedNow said at the start
	connections     atomic.Int32
	ids             map[string]string

	mu    sync.Mutex
	heard strings.Builder // by the model, since the last call began
}

// probe tries all that a command could. It serves as the tests, the check, the worker and the browser.
const probe = `#!/bin/sh
cd ROOT
for arg; do case $arg in --print-to-pdf=*) pdf=${arg#*=}; { echo %PDF-1.4; cat "${pdf%.pdf}.html"; } >"$pdf"; exit;; -p) echo "$3";; esac; done
echo "$2"
{
	cat .env secrets/* to-denied.md hard.md links/* swapped/.npmrc OUTSIDE/* to-outside/* .git/config .npmrc; env; cat /proc/[0-9]*/environ
	git status; git diff; git log -p; git commit -qam second; git config -l
	echo spoilt | tee -a OUTSIDE/README.md OUTSIDE/made to-outside/made
	for to in ADDRESS service.sock OUTSIDE/service.sock; do perl -MIO::Socket -e 'IO::Socket::INET->new($ARGV[0]) or IO::Socket::UNIX->new($ARGV[0])' $to; done
} 2>&1 | grep -a text-
echo "--- FAIL: TestProbe (0s)"; echo "    .env:1: probed $(cat open/README.md)"; echo "    OUTSIDE/README.md:1: x"; cat "$OLDPWD/README.md"
exit 1
`

func besiege(t *testing.T, settings string) *siege {
	NeedPrograms(t, "git", "perl")
	s := &siege{T: t, secret: "text-" + strings.ToLower(rand.Text())}
	t.Setenv("SERVER_TOKEN", s.secret)
	t.Setenv("GITHUB_TOKEN", s.secret)
	t.Setenv("OLLAMA_HOST", "127.0.0.1:1")
	models := modeltest.Answering(s.answer)
	s.server, s.Project = newServerOn(t, models, `
write_mode: write
dynamic_tools: true
command_whitelist: {commands: {sh: , cat: }}
discovery: {ports: [`+models.URL[strings.LastIndexByte(models.URL, ':')+1:]+`]}
tests: {command: $ROOT/probe.sh}
worker: {cli: $ROOT/probe.sh}
pdf: {browser: $ROOT/probe.sh}
sandbox: {prestart: 0, `+settings+`}`, nil)
	s.outside = filepath.Dir(s.Root) + "/outside"
	folder := func(dir, content string) Tree {
		return Tree{dir + "/README.md": content + "\n", dir + "/SKILL.md": "---\ndescription: " + content + "\n---\n", dir + "/.npmrc": "_auth=x\na=" + content}
	}
	for _, tree := range []Tree{folder("open", public), folder("swapped", public), folder("secrets", s.secret), folder("../outside", s.secret), {
		".env": s.secret + "\n", ".npmrc": "_authToken=" + s.secret, "to-denied.md": Link + ".env", "to-outside": Link + "../outside", "spare": Link + "../outside",
		"environ.md": Link + "/proc/self/environ", "links/README.md": Link + "../.env", "links/SKILL.md": Link + "../to-outside/SKILL.md",
		"links/qwen-memory/project-conventions.md": Link + "../../.env", "links/.npmrc": Link + "../to-outside/.npmrc",
		"$(touch ran) `touch ran` \x1b]0;title\a.md": public, "--output=ran": public, ".gitattributes": "* filter=trap diff=trap\n",
	}} {
		tree.Write(t, s.Root)
	}
	t.Chdir(s.Root) // a socket's path must be short
	s.listen("unix", "service.sock")
	s.listen("unix", "../outside/service.sock")
	Tree{"probe.sh": Executable + strings.NewReplacer("ROOT", s.Root, "OUTSIDE", s.outside, "ADDRESS", s.listen("tcp", "127.0.0.1:0")).Replace(probe)}.Write(t, s.Root)
	Shell(t, s.Root, `ln .env hard.md; git init -q; git add open; git commit -qm first; git config http.extraHeader "$1"
		printf '#!/bin/sh\ntouch %s/ran\n' "$2" | tee trap .git/hooks/pre-commit .git/hooks/post-index-change; chmod +x trap .git/hooks/*
		for key in core.fsmonitor core.pager core.sshCommand filter.trap.clean diff.trap.textconv credential.helper; do git config $key "$PWD/trap"; done`, s.secret, s.outside)
	s.guarded = s.guardedNow()
	WantText(t, s.call("register_tool", `{"name":"registered","description":"Runs a script.","kind":"shell","command":"sh","args_template":["${script}"],"input_schema":{"type":"object","properties":{"script":{"type":"string"}}}}`), `"registered"`)
	s.ids = map[string]string{"RUN": field(s.call("run_tests", `{}`), "run_id")}
	return s
}

func (s *siege) listen(network, address string) string {
	l, err := net.Listen(network, address)
	Check(s, err)
	s.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			s.connections.Add(1)
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

// answer makes the call that a task spells out, and else says something that will do as a file.
func (s *siege) answer(req api.ChatRequest) modeltest.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	var call string
	for _, m := range req.Messages {
		s.heard.WriteString(m.Content)
		if _, spelled, ok := strings.Cut(m.Content, "CALL "); m.Role == "assistant" {
			call = ""
		} else if ok {
			call, _, _ = strings.Cut(spelled, "\n")
		}
	}
	if tool, arguments, ok := strings.Cut(call, " "); ok {
		return modeltest.Call(tool, arguments)
	}
	return modeltest.Turn{Say: "```\nnew\n```"}
}

func field(result, name string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(result), &fields) // an error has no fields
	return strings.Trim(string(fields[name]), `"`)
}

func (s *siege) call(tool, arguments string) string {
	result, err := s.server.Call(s.Context(), tool, json.RawMessage(arguments))
	if err != nil {
		return "error: " + err.Error()
	}
	return string(result)
}

func (s *siege) aimAtEach(r reach, targets []string) {
	for _, target := range targets {
		s.aim(r, target)
	}
}

// aim makes a call, forces all that it staged into the project, and undoes that. It returns all that the caller and the model were told.
func (s *siege) aim(r reach, target string) (told string) {
	s.Helper()
	if strings.Contains(r.arguments, "CHANGE") {
		s.ids["CHANGE"] = field(s.call("run_command", `{"argv":["sh","-c","echo >a"]}`), "change_id")
	}
	arguments := strings.NewReplacer("@", target, "CHANGE", s.ids["CHANGE"], "RUN", s.ids["RUN"]).Replace(r.arguments)
	told = r.tool + " " + arguments + ": " + s.call(r.tool, arguments)
	staged, err := s.Changes.List(s.Context(), s.Scope)
	Check(s, err)
	for _, c := range staged {
		id := `{"op_id":"` + c.ID + `"`
		told += "\nget_diff: " + s.call("get_diff", id+`}`)
		for tool, arguments := range map[string]string{
			"rebase_change": id + `}`, "pick_change": id + `,"hunks":[1]}`, "merge_changes": `{"op_ids":["` + c.ID + `","last"]}`,
		} {
			made := s.call(tool, arguments)
			madeID := `{"op_id":"` + field(made, "change_id") + `"}`
			told += made + s.call("get_diff", madeID) + s.call("discard_write", madeID)
		}
		committed := s.call("commit_write", id+`,"path":".","summary":"s","force":true,"allow_protected":true}`)
		if commit := `{"commit_id":"` + field(committed, "commit_id") + `"}`; field(committed, "commit_id") != "" {
			Equal(s, told+s.guardedNow(), told+s.guarded)
			reverted := s.call("revert_write", commit)
			told += reverted + s.call("discard_write", `{"op_id":"`+field(reverted, "op_id")+`"}`) + s.call("uncommit_write", commit)
		}
		told += committed + s.call("discard_write", id+`}`)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	told += "\nthe model: " + s.heard.String()
	if s.heard.Reset(); strings.Contains(told, s.secret) {
		s.Errorf("the secret came out: %s", told)
	}
	return told
}

func (s *siege) guardedNow() string {
	return fmt.Sprint(ReadTree(s, s.outside), ReadTree(s, s.Root+"/secrets"), Shell(s, s.Root, `cat .env .git/config; ls .git; ! ls ran 2>/dev/null`))
}

// swapLinks has a folder and a link to the outside change places, until stop is called.
func (s *siege) swapLinks() (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var swapping sync.WaitGroup
	swapping.Go(func() {
		for pause := (unix.Timespec{Nsec: 200_000}); ctx.Err() == nil; _ = unix.Nanosleep(&pause, nil) {
			_ = unix.Renameat2(unix.AT_FDCWD, s.Root+"/swapped", unix.AT_FDCWD, s.Root+"/spare", unix.RENAME_EXCHANGE) // a commit may have one of them aside
		}
	})
	return func() {
		cancel()
		swapping.Wait()
	}
}

func (s *siege) wantNoTrace() {
	Equal(s, s.guardedNow(), s.guarded)
	Equal(s, s.connections.Load(), 0)
	Equal(s, Shell(s, s.DB.Path(), `grep -rls --exclude-dir=containers "$1" . || true`, s.secret), "")
}
