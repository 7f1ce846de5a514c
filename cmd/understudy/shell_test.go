//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"understudy/executor/engine/enginetest"
	"understudy/internal/dev/console"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/pty"
)

// desk is a person at a project, with the real binary.
type desk struct {
	*testing.T
	root, home string
	env        []string
}

func newDesk(t *testing.T, files Tree) *desk {
	NeedContainers(t)
	NeedPrograms(t, "bash", "git")
	d := &desk{T: t, root: Dir(t), home: Dir(t)}
	d.env = []string{"HOME=" + d.home, "PATH=/usr/bin:/bin", "TERM=xterm", "NO_COLOR=1", "LANG=C.UTF-8", "GORACE=atexit_sleep_ms=0"}
	files.Write(t, d.root)
	return d
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(d.Context(), "understudy", args...)
	cmd.Dir, cmd.Env = d.root, d.env
	return cmd
}

// run returns all that a command prints with no terminal, and then its exit code.
func (d *desk) run(input string, args ...string) string {
	cmd := d.command(args...)
	cmd.Stdin = strings.NewReader(input)
	said, _ := cmd.CombinedOutput()
	return fmt.Sprintf("%sexit code %d", said, cmd.ProcessState.ExitCode())
}

type screen struct {
	*console.Console
	t *testing.T
}

func (d *desk) open(args ...string) screen {
	d.Helper()
	c, err := console.Start(d.command(args...))
	Check(d, err)
	d.Cleanup(func() { c.Wait() })
	return screen{c, d.T}
}

const prompt = "(understudy) "

func (s screen) say(keys, until string) string {
	s.t.Helper()
	said, err := s.Say(keys, until)
	Check(s.t, err)
	return said
}

// do types a command at the prompt, and returns at the next.
func (s screen) do(command string) string {
	s.t.Helper()
	return s.say(command+"\r", prompt)
}

func (s screen) ends(code int, parts ...string) {
	s.t.Helper()
	said, got := s.Wait()
	WantText(s.t, said, parts...)
	Equal(s.t, got, code)
}

func (d *desk) shell(args ...string) screen {
	d.Helper()
	s := d.open(append([]string{"shell"}, args...)...)
	s.say("", prompt)
	return s
}

func (d *desk) wantNothingLeft() {
	d.Helper()
	d.run("", "exec", "true") // it sweeps
	left := Shell(d, d.home, `cd .local/state/understudy; ls sandboxes; ls containers/*/ | grep -vx frozen || true`)
	Equal(d, left, "")
}

func TestAShellIsATerminal(t *testing.T) {
	NeedPrograms(t, "vim", "less", "python3")
	d := newDesk(t, Tree{"a": "one\n"})
	s := d.shell()
	Check(t, pty.Resize(s.Master, pty.Size{Rows: 30, Columns: 150}))
	s.say(`until test "$(stty size)" != "24 200"; do :; done; stty size`+"\r", "30 150")
	s.say("", prompt)

	s.say(`sh -c 'echo be""gun; exec sleep 600'`+"\r", "begun")
	WantText(t, s.say("\x1a", prompt), "Stopped")
	s.say("bg; fg\r", "sleep 600' &")
	s.say("", "sleep 600'")
	for said := ""; !strings.Contains(said, "code 130"); { // a Ctrl-C may come before the job has the terminal
		time.Sleep(100 * time.Millisecond)
		said = s.say("\x03", prompt) + s.do("echo code $?")
	}
	s.say("vim -u NONE a\r", "one")
	s.do("otwo\x1b:wq")
	s.say("less a\r", "(END)")
	s.say("q", prompt)
	s.say("python3\r", ">>> ")
	s.say("6 * 7\r", "42")
	s.do("exit()")
	s.say("exit 3\r", "exit")
	s.ends(3, "Staged 1 file", " a |  1 +", "Next: understudy diff")
	WantTree(t, d.root, Tree{"a": "one\n"})
	WantText(t, d.run("", "commit", "last"), "exit code 0")
	WantTree(t, d.root, Tree{"a": "one\ntwo\n"})
	d.wantNothingLeft()
}

func TestNothingInsideTypesIntoTheUsersTerminal(t *testing.T) {
	NeedPrograms(t, "python3")
	d := newDesk(t, Tree{"attack.py": `import fcntl, termios
for key in b"typed\n":
    try: fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))
    except OSError: pass
print("\x1b]52;c;?\x07\x1b[21t\x1bP$qm\x1b\\\x1b[?1003h\x1b[6n", end="")
`})
	cmd := exec.Command("sh", "-c", `"$0" shell python3 attack.py; echo next; read line; echo "read <$line>"`, d.command().Path)
	cmd.Dir, cmd.Env = d.root, d.env
	c, err := console.Start(cmd)
	Check(t, err)
	s := screen{c, t}
	said := s.say("", "\x1b[5n")
	Equal(t, regexp.MustCompile(`\]52|21t|\x1bP`).FindString(said), "")
	WantText(t, said, "\x1b[6n", "1003;")
	s.say("\x1b[1;1R\x1b[0n", "next")
	s.say("mine\r", "read <mine>")
	s.ends(0)
}

func TestASecondShellJoinsTheFirst(t *testing.T) {
	d := newDesk(t, Tree{"a": "1\n2\n3\n4\n5\n"})
	first := d.shell("--name", "dev")
	first.do("sed -i s/1/one/ a; echo shared >/tmp/note")
	second := d.shell("--name", "dev")
	WantText(t, second.do("cat /tmp/note"), "shared")
	WantText(t, d.run("piped", "shell", "--name", "dev", "--", "sh", "-c", "cat; exit 4"), "pipedexit code 4")
	WantText(t, d.run("", "shell", "--name", "dev", "--publish", "0:80"), "open already", "exit code 125")
	WantText(t, d.run("", "sandboxes"), "dev ", d.root)

	Shell(t, d.root, "sed -i s/5/mine/ a; echo SECRET >.env")
	WantText(t, d.run("", "sandboxes", "stage", "dev"), "Staged 1 file", "--merge")
	WantText(t, d.run("", "commit", "last"), "changed meanwhile")
	d.run("", "commit", "last", "--merge")
	WantText(t, second.do("sed -i s/one/ONE/ a; cat .env"), "No such file")

	first.say("exit\r", "waiting for 1 other command")
	second.do("echo late >b")
	second.say("exit\r", "exit")
	second.ends(0)
	first.ends(0, "Staged 2 files")
	d.run("", "commit", "last", "--merge")
	WantTree(t, d.root, Tree{"a": "ONE\n2\n3\n4\nmine\n", "b": "late\n", ".env": "SECRET\n"})
	WantText(t, d.run("", "sandboxes", "close", "dev"), "no sandbox dev is open")

	third := d.shell("--name", "dev")
	third.do("rm b")
	WantText(t, d.run("", "sandboxes", "close", "dev"), "Staged 1 file")
	third.ends(137, "Staged 1 file")
	d.wantNothingLeft()
}

func TestAPublishedPortCarriesAnUpgradedConnection(t *testing.T) {
	NeedPrograms(t, "python3")
	d := newDesk(t, Tree{"echo.py": `import socket
server = socket.create_server(("127.0.0.1", 3000))
print("listening")
talk = server.accept()[0].makefile("rwb", 0)
while talk.readline().strip(): pass
talk.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n")
for line in talk: talk.write(line.upper())
`})
	s := d.open("shell", "--publish", "0:3000", "python3", "echo.py")
	address := regexp.MustCompile(`127.0.0.1:\d+`).FindString(s.say("", "listening"))
	_, port, _ := strings.Cut(address, ":")
	WantText(t, d.run("", "shell", "--publish", port), "port "+port+" cannot be published", "address already in use", "exit code 125")
	WantText(t, d.run("", "shell", "--publish", "web"), `"web" is no port`)

	conn, err := net.Dial("tcp", address)
	Check(t, err)
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n")
	replies := bufio.NewReader(conn)
	reply, err := http.ReadResponse(replies, nil)
	Check(t, err)
	Check(t, reply.Body.Close())
	for _, message := range []string{"one\n", "two\n"} {
		fmt.Fprint(conn, message)
		echoed, _ := replies.ReadString('\n')
		Equal(t, echoed, strings.ToUpper(message))
	}
	Check(t, conn.Close())
	s.ends(0, "Nothing was written")
	_, err = net.Dial("tcp", address)
	WantError(t, err, "refused")
}

func TestTheWorkIsStagedHoweverTheShellEnds(t *testing.T) {
	endings := map[string]func(screen){
		"the terminal closes": func(s screen) { _ = s.Master.Close() },
		"it is told to end":   func(s screen) { _ = s.Cmd.Process.Signal(os.Interrupt) },
		"it is killed":        func(s screen) { _ = s.Cmd.Process.Kill() },
	}
	for name, end := range endings {
		for _, backend := range []string{"embedded", "docker"} {
			t.Run(name+" on "+backend, func(t *testing.T) {
				d := newDesk(t, Tree{"a": "1\n2\n3\n"})
				if d.env = append(d.env, "UNDERSTUDY_SANDBOX_BACKEND="+backend); backend == "docker" {
					enginetest.Near(t)
					d.env = append(d.env, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
				}
				s := d.shell()
				s.do("sed -i s/1/one/ a; sleep 600 &")
				Shell(t, d.root, "sed -i s/3/mine/ a")
				end(s)
				s.Wait()
				WantText(t, d.run("", "staged"), "modify a", "unfinished: ")
				d.run("", "commit", "last", "--merge", "--allow-failed")
				WantTree(t, d.root, Tree{"a": "one\n2\nmine\n"})
				d.wantNothingLeft()
			})
		}
	}
}

func TestWhatGitIgnoresCanBeKeptAtTheEnd(t *testing.T) {
	d := newDesk(t, Tree{".gitignore": "dist\nlog\n"})
	const build = "mkdir dist; echo 1 >dist/app; echo 2 >log; echo 3 >source"
	s := d.shell()
	s.say(build+"; exit\r", "Git ignores dist, log.")
	s.say("../out\r", "must name something in")
	s.say("", "Enter drops them")
	s.say("dist\r", "Staged 2 files")
	s.ends(0, "dist/app")
	Equal(t, strings.Count(d.run("", "staged", "--all"), "by shell"), 1)
	WantText(t, d.run(build, "shell", "--keep", "log", "--check", "test -e dist"), "Staged 2 files", "failed with exit code 1: test -e dist", "exit code 1")
}

func TestAKilledSandboxStagesWhatItWouldHave(t *testing.T) {
	d := newDesk(t, Tree{".gitignore": "dist\n", "a": "1\n"})
	s := d.shell("--name", "dev", "--keep", "dist")
	s.do("echo 2 | tee a new junk")
	d.run("", "sandboxes", "stage", "dev")
	d.run("", "commit", "last")
	s.do("echo 1 >a; echo 3 >new; rm junk; mkdir dist; echo built >dist/app")
	Check(t, s.Cmd.Process.Kill())
	s.Wait()
	WantText(t, d.run("", "commit", "last", "--allow-failed"), "a sandbox was not closed", "exit code 0")
	WantTree(t, d.root, Tree{".gitignore": "dist\n", "a": "1\n", "new": "3\n", "dist/app": "built\n"})
	d.wantNothingLeft()
}

func TestWorkOutlastsItsProject(t *testing.T) {
	d := newDesk(t, Tree{"a": "1\n"})
	s := d.shell()
	s.do("echo 2 >a")
	Check(t, os.RemoveAll(d.root))
	s.say("exit\r", "Staged 1 file")
	s.Wait()
	Tree{"a": "1\n"}.Write(t, d.root)
	WantText(t, d.run("", "diff"), "+2")
}

func TestAClientThatLeavesAPortFreesIt(t *testing.T) {
	NeedPrograms(t, "python3")
	d := newDesk(t, Tree{"stream.py": `import socket, time
server = socket.create_server(("127.0.0.1", 3000))
print("listening")
talk = server.accept()[0]
try:
    while True: talk.send(b"tick"); time.sleep(0.01)
except OSError: print("the client left")
`})
	s := d.open("shell", "--publish", "0:3000", "python3", "stream.py")
	conn, err := net.Dial("tcp", regexp.MustCompile(`127.0.0.1:\d+`).FindString(s.say("", "listening")))
	Check(t, err)
	_, err = conn.Read(make([]byte, 1))
	Check(t, errors.Join(err, conn.Close()))
	s.say("", "the client left")
	s.ends(0)
}

func TestWorkOnAnotherBranchOrInAStashCanBeFetched(t *testing.T) {
	for _, tc := range []struct {
		name, staging, dir string
		isKilled           bool
	}{
		{"closed", "overlay", "main", false},
		{"closed, on a copy", "copy", "main", false},
		{"killed", "overlay", "main", true},
		{"killed, in a linked work tree", "overlay", "linked", true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := newDesk(t, Tree{"main/a": "one\n", "main/.env": "KEY=secret\n"})
			Shell(t, d.root, `cd main; git init -q -b main; git add -f .; git commit -qm first; git worktree add -q ../linked`)
			d.root += "/" + tc.dir
			if tc.staging == "copy" {
				enginetest.Near(t)
				d.env = append(d.env, "UNDERSTUDY_SANDBOX_BACKEND=docker", "UNDERSTUDY_SANDBOX_STAGING=copy", "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
			}
			s := d.shell()
			s.do(`git() { command git -c user.name=n -c user.email=e "$@"; }`)
			s.do(`git checkout -qb my/side; echo branch >a; git commit -qam side; git checkout -q -`)
			s.do(`for text in older newer; do echo $text >a; git stash -q; done`)
			if tc.isKilled {
				Check(t, s.Cmd.Process.Kill())
			} else {
				s.say("exit\r", "")
			}
			said, _ := s.Wait()
			fetch := regexp.MustCompile(`git fetch [^"\r\n]*`).FindString(said + d.run("", "staged"))
			WantText(t, fetch, ".git")
			Equal(t, Shell(t, d.root, fetch+` -q; git fsck --no-dangling --no-progress
				for ref in $(git for-each-ref --format='%(refname)' refs/remotes); do git show $ref:a; done | sort`), "branch\nnewer\nolder\n")
			d.wantNothingLeft()
		})
	}
}

func TestAProjectCannotStandInForTheEditor(t *testing.T) {
	d := newDesk(t, Tree{"a": "one\n", "bin/sed": "#!/bin/sh\ntouch \"$HOME/ran\"\n"})
	Shell(t, d.root, "chmod +x bin/sed")
	d.run("", "exec", "--", "sh", "-c", "echo two >a")
	d.env = append(d.env, "PATH="+d.root+"/bin:/usr/bin:/bin", "VISUAL=sed -i s/^+two/+mine/")
	WantText(t, d.run("e\n", "commit", "-p"), "exit code 0")
	Equal(t, Shell(t, d.root, `cat a; ls "$1"`, d.home), "mine\n")
}

func TestAnEditFollowsAFileThatTheHostMovedMeanwhile(t *testing.T) {
	d := newDesk(t, Tree{"a": "one\ntwo\nthree\n"})
	s := d.shell()
	s.do("sed -i s/two/2/ a")
	Shell(t, d.root, "mv a b")
	s.say("exit\r", "Next:")
	WantText(t, d.run("", "commit", "last", "--merge"), "exit code 0")
	Equal(t, Shell(t, d.root, "ls; cat b"), "b\none\n2\nthree\n")
}

func TestASandboxGoesOnFromAPatchThatWasApplied(t *testing.T) {
	d := newDesk(t, Tree{"a": "one\n"})
	s := d.shell("--name", "dev")
	s.do("echo two >a; echo new >b; echo brief >c")
	d.run("", "sandboxes", "stage", "dev")
	Shell(t, d.root, "understudy=$1; HOME=$2 $understudy diff last | git apply", d.command().Path, d.home)
	s.do("echo three >a")
	d.run("", "sandboxes", "stage", "dev")
	s.do("echo four >a; rm c")
	s.say("exit\r", "Next:")
	WantText(t, d.run("", "commit", "last"), "exit code 0")
	Equal(t, Shell(t, d.root, "cat *"), "four\nnew\n")
}

func TestTheQuestionAtTheEndSurvivesATypoAndCtrlC(t *testing.T) {
	d := newDesk(t, Tree{".gitignore": "dist/\n"})
	Shell(t, d.root, "git init -q")
	s := d.shell("--check", "true")
	s.say("echo w >w; mkdir dist; echo d >dist/d; exit\r", "Enter drops them")
	WantText(t, s.say("dsit\r", "Enter drops them"), `no file matches "dsit"`)
	s.say("\x03", "")
	s.ends(125, "1 file", "its check was cancelled")
}
