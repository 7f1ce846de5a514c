package suite

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"understudy/executor"
	"understudy/executor/internal/core"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/pty"
	"understudy/policy"
)

// startLasting shows none of the user's own programs but those of a test's home, since each folder of them is copied.
func (r *rig) startLasting(files Tree) executor.Lasting {
	r.Helper()
	r.Setenv("PATH", r.extraPath+"/usr/bin:/bin")
	r.spec.Lasting = true
	r.start(files)
	return r.box.(executor.Lasting)
}

// conversation is a command that a test types to and reads from.
type conversation struct {
	*rig
	in     *io.PipeWriter
	out    *bufio.Reader
	cancel context.CancelFunc
	exit   executor.Exit
	ended  chan error
}

func (r *rig) converse(terminal *executor.Terminal, argv ...string) *conversation {
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	c := &conversation{rig: r, in: in, out: bufio.NewReader(out), cancel: cancel, ended: make(chan error, 1)}
	r.Cleanup(func() { _, _ = in.Close(), out.Close() })
	go func(box executor.Container) {
		exit, err := box.Run(ctx, executor.Command{Argv: argv, Dir: r.root, Terminal: terminal, Stdin: stdin, Stdout: stdout, Stderr: stdout, Env: []string{"PS1=ready>"}})
		c.exit = exit
		c.ended <- err
		_ = stdout.Close()
	}(r.box)
	return c
}

// say types some keys, and returns what is printed up to a text.
func (c *conversation) say(keys, until string) string {
	c.Helper()
	if keys != "" {
		_, err := io.WriteString(c.in, keys)
		Check(c, err)
	}
	var said []byte
	for !bytes.HasSuffix(said, []byte(until)) {
		b, err := c.out.ReadByte()
		if said = append(said, b); err != nil {
			c.Fatalf("%q did not come, after %q", until, said)
		}
	}
	return string(said)
}

func (c *conversation) wait() error {
	_, _ = io.Copy(io.Discard, c.out)
	return <-c.ended
}

func aLastingContainerKeepsTheTreeAsItWas(r *rig) {
	NeedPrograms(r, "git")
	home := Dir(r)
	Tree{"bin/tool": Executable + "echo works"}.Write(r, home)
	r.setHome(home)
	r.extraPath = home + "/bin:"
	Tree{"a": "one", "b": "one", "gone": "x", "dir/c": "c", "dir/.env": "SECRET", "notes": "plain"}.Write(r, r.root)
	Shell(r, r.root, `git init -q; git add a b dir/c`)
	r.startLasting(nil)
	Tree{"a": "mine", "b": "mine", "new": "mine", ".env": "SECRET", "notes": pem}.Write(r, r.root)
	Tree{"bin/late": Executable + "GH=ghp_SECRET" + strings.Repeat("a1", 15)}.Write(r, home)
	Check(r, os.Remove(r.root+"/gone"))
	Equal(r, r.sh(`cat a gone notes; ls -A . dir; ! grep -Rs SECRET . ~/bin`), "onexplain.:\n.git\na\nb\ndir\ngone\nnotes\n\ndir:\nc\n")

	r.sh(`printf two >a; rm -r dir; echo own >.env`)
	diff := r.diff()
	Equal(r, written(diff), Tree{"a": "two", "dir/c": gone})
	Equal(r, []string{diff.Entries[0].Old.Digest, diff.Entries[0].Conflict}, []string{"one", ""})

	first := r.box
	r.startLasting(nil)
	Equal(r, r.sh(`cat a new dir/c; ! test -e gone; ! grep -Rs SECRET . ~/bin`), "mineminec")
	Check(r, r.box.Close())
	Shell(r, r.root, `rm -r dir; printf file >dir; printf same >b`)
	r.startLasting(nil) // in the copy that the second has left
	Equal(r, r.sh(`cat dir b`), "filesame")
	r.box = first
	Equal(r, r.sh(`cat a b`), "twoone")
}

func commandsRunSideBySide(r *rig) {
	box := r.startLasting(nil)
	r.sh(`while :; do echo tick; sleep 0.05; done & echo $! >/tmp/left`)
	kept, cancelled := r.converse(nil, "cat"), r.converse(nil, "sh", "-c", `setsid sleep 600 & echo $! >/tmp/child; echo ready; wait`)
	cancelled.say("", "ready")
	cancelled.cancel()
	WantError(r, cancelled.wait(), "canceled")
	exit, err := box.Run(r.Context(), executor.Command{Argv: []string{"sleep", "600"}, Dir: r.root, Timeout: 100 * time.Millisecond})
	Check(r, err)
	Equal(r, exit.Limit, policy.LimitTime)
	kept.say("still here", "still here")
	r.sh(`kill -0 $(cat /tmp/left); ! grep -s '^State:.[RS]' /proc/$(cat /tmp/child)/status`)

	r.sh(`echo 1 >a`)
	Equal(r, written(r.diff()), Tree{"a": "1\n"})
	r.sh(`echo 2 >b; kill -0 $(cat /tmp/left)`)
	Equal(r, written(r.diff()), Tree{"a": "1\n", "b": "2\n"})
	kept.say("and here", "and here")
	Check(r, box.EndAll(r.Context()))
	Check(r, kept.wait())
	Equal(r, []any{kept.exit.Code, kept.exit.Signaled}, []any{137, true})
}

func stagingSeesOneMoment(r *rig) {
	r.startLasting(Tree{"a": "", "z": ""})
	r.sh(`while :; do echo >>a; echo >>z; done &
		until test -s z; do :; done`)
	for range 5 {
		files := written(r.diff())
		if lead := len(files["a"]) - len(files["z"]); lead != 0 && lead != 1 {
			r.Fatalf("one file is %d lines ahead of the other", lead)
		}
	}
}

func aTerminalHasJobControl(r *rig) {
	r.startLasting(nil)
	sizes := make(chan pty.Size)
	c := r.converse(&executor.Terminal{Size: pty.Size{Rows: 30, Columns: 100}, Resized: sizes}, "sh", "-i")
	c.say("", "ready>")
	c.say("stty size\n", "30 100")
	sizes <- pty.Size{Rows: 40, Columns: 120}
	c.say(`until test "$(stty size)" != "30 100"; do :; done; stty size`+"\n", "40 120")

	c.say(`sh -c 'echo be""gun; exec cat'`+"\n", "begun")
	r.diff()
	if said := c.say("once\n", "once\r\nonce"); strings.Contains(said, "Stopped") {
		r.Fatalf("staging has stopped the job: %q", said)
	}
	c.say("\x1a", "ready>")
	r.diff()
	c.say("jobs\n", "Stopped")
	c.say("fg\ntwice\n", "twice")
	c.say("", "twice")
	c.say("\x03", "ready>")
	c.say("exit 130\n", "exit")
	Check(r, c.wait())
	Equal(r, []any{c.exit.Code, c.exit.Signaled}, []any{130, false})
}

func aPortIsReachedFromOutside(r *rig) {
	NeedPrograms(r, "curl")
	r.spec.Gateway = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from the gateway") })
	box := r.startLasting(nil)
	_, err := box.Dial(r.Context(), 8000)
	WantError(r, err, "nothing listens on port 8000")
	Equal(r, r.sh(`curl -s "$1"`, executor.GatewayURL), "from the gateway")

	conn, err := box.Dial(r.Context(), 47832) // the one server that every image has
	Check(r, err)
	fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", executor.GatewayURL)
	answer, err := io.ReadAll(conn)
	Check(r, err)
	Check(r, conn.Close())
	WantText(r, string(answer), "from the gateway")
}

func aHomeIsCarriedOver(r *rig) {
	r.setHome(Dir(r))
	first := r.startLasting(nil)
	r.sh(`cd; mkdir -p .agent/deep .cache; echo kept >.agent/deep/history; chmod 600 .agent/deep/history; ln -s deep .agent/link; echo >.cache/x`)
	var home bytes.Buffer
	WantError(r, first.SaveHome(r.Context(), &home, 3), "past the limit")
	Check(r, first.SaveHome(r.Context(), &home, 1<<20))
	Check(r, r.startLasting(nil).LoadHome(r.Context(), &home))
	Equal(r, r.sh(`cd; cat .agent/link/history; stat -c %a .agent/deep/history; ! test -e .cache/x`), "kept\n600\n")
	Equal(r, written(r.diff()), Tree{})
}

func aFullDiskKeepsTheWork(r *rig) {
	r.spec.Limits.Disk = 8 << 20
	r.startLasting(nil)
	exit, _ := r.run(`echo kept >a; while :; do head -c 1000000 /dev/zero >>/tmp/big; sleep 0.02; done`)
	Equal(r, exit.Limit, policy.LimitDisk)
	Equal(r, written(r.diff()), Tree{"a": "kept\n"})
}

func remainsHoldTheWork(r *rig) {
	box := r.startLasting(Tree{"a": "one", "dir/b": "b", "dir/.env": "SECRET", ".gitignore": "built"})
	r.sh(`printf two >a; rm -r dir; touch built`)
	name := box.Remains()
	if Check(r, box.Abandon()); r.kind.Staging == executor.Copy {
		Equal(r, name, "")
		return
	}
	Tree{"a": "mine"}.Write(r, r.root)
	Check(r, r.startLasting(nil).Close())
	remains, err := core.OpenRemains(name, r.scope)
	Check(r, err)
	diff := r.diffOf(remains)
	Equal(r, written(diff), Tree{"a": "two", "dir/b": gone})
	Equal(r, diff.Entries[0].Old.Digest, "one")
	Check(r, remains.Drop())
	r.backend.(interface{ Sweep(context.Context) }).Sweep(r.Context())
}
