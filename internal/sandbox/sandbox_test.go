package sandbox_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func sh(script string) sandbox.Command {
	return sandbox.Command{Argv: []string{"sh", "-ec", script}, By: policy.Person()}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestInterruptedCommandsKeepTheirWork(t *testing.T) {
	p := sandboxtest.New(t, "", nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := sh(`echo half > a; echo started; sleep 600`)
	cmd.Stdout = onWrite(cancel)
	_, err := p.Sandbox.Run(ctx, p.Scope, "test", cmd)
	cut, ok := errors.AsType[*sandbox.Interrupted](err)
	if !ok {
		t.Fatalf("got %v, want an interruption", err)
	}
	WantError(t, err, "cancelled", cut.Receipt.ChangeID)
	Equal(t, cut.Receipt.Unfinished, "cancelled")

	cmd.Stdout, cmd.Timeout = nil, 1
	result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", cmd)
	Check(t, err)
	Equal(t, result.Unfinished, "timed out after 1s")
	Equal(t, result.Stdout, "started\n")
	staged, err := p.Changes.List(t.Context(), p.Scope)
	Check(t, err)
	Equal(t, len(staged), 2)
}

func TestAnEditDuringTheRunIsNotOverwritten(t *testing.T) {
	p := sandboxtest.New(t, "", Tree{"a": "start\n"})
	cmd := sh(`echo container >> a; echo done`)
	cmd.Stdout = onWrite(func() { Check(t, os.WriteFile(p.Root+"/a", []byte("user\n"), 0o644)) })
	result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", cmd)
	Check(t, err)
	Equal(t, result.StagedOps[0].NeedsReview, true)
	_, err = p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: result.ChangeID})
	WantError(t, err, "conflict", "/a was changed")
	_, err = p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: result.ChangeID, Merge: true})
	WantError(t, err, "conflict", "/a: ")
	WantTree(t, p.Root, Tree{"a": "user\n"})
}

func TestAnEditDuringTheRunIsMergedOnWhatTheContainerSaw(t *testing.T) {
	const start = "1\n2\n3\n4\n5\n"
	// The host runs its scripts in turn, each when the command prints.
	for _, c := range []struct {
		command string
		host    []string
		want    Tree
	}{
		{`sed -i s/1/one/ a; echo`, []string{`sed -i s/5/mine/ a`}, Tree{"a": "one\n2\n3\n4\nmine\n"}},
		{`echo; sleep 1; sed -i s/1/one/ a`, []string{`sed -i s/5/mine/ a`}, Tree{"a": "one\n2\n3\n4\nmine\n"}},
		{`echo; sleep 1; sed -i s/1/one/ a; echo`, []string{`sed -i s/5/mine/ a`, `sed -i s/mine/5/ a`}, Tree{"a": "one\n2\n3\n4\n5\n"}},
		{`mv a b; echo`, []string{`echo 6 >>a`}, Tree{"b": start + "6\n"}},
		{`sed -i s/1/one/ a; sleep 0.3; echo`, []string{`chmod +x a`}, Tree{"a": Executable + "one\n2\n3\n4\n5\n"}},
	} {
		p := sandboxtest.New(t, "", Tree{"a": start})
		cmd := sh("sleep 0.7; " + c.command + "; sleep 0.3")
		cmd.Stdout = onWrite(func() {
			Shell(t, p.Root, c.host[0])
			c.host = c.host[1:]
		})
		result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", cmd)
		Check(t, err)
		_, err = p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: result.ChangeID, Merge: true})
		Check(t, err)
		WantTree(t, p.Root, c.want)
	}
}

func TestGitsCopyOfAFileWithOtherLineEndsServesAsABase(t *testing.T) {
	NeedPrograms(t, "git")
	p := sandboxtest.New(t, "", Tree{"a": "1\r\n2\r\n3\r\n", ".gitattributes": "* text=auto\n"})
	Shell(t, p.Root, `touch -d '1 minute ago' a; git init -q; git add -A`)
	cmd := sh("sleep 0.7; sed -i s/1/one/ a; echo; sleep 0.3")
	cmd.Stdout = onWrite(func() { Shell(t, p.Root, `sed -i s/3/mine/ a`) })
	result, err := p.Sandbox.Run(t.Context(), p.Scope, "test", cmd)
	Check(t, err)
	_, err = p.Changes.Commit(t.Context(), p.Scope, change.CommitRequest{ID: result.ChangeID, Merge: true})
	Check(t, err)
	Equal(t, Shell(t, p.Root, "cat a"), "one\r\n2\r\nmine\r\n")
}

func TestRefusals(t *testing.T) {
	p := sandboxtest.New(t, "", Tree{"secrets/a": "", "file": ""})
	for want, cmd := range map[string]sandbox.Command{
		"not a whitelisted command": {Argv: []string{"sh"}},
		"first argument":            {Argv: []string{"git", "push"}},
		"argv is empty":             {},
		"NUL":                       {Argv: []string{"ls", "a\x00"}},
		"outside the roots":         {Argv: []string{"ls"}, Dir: ".."},
		"is denied":                 {Argv: []string{"ls"}, Dir: "secrets"},
		"no such file":              {Argv: []string{"ls"}, Dir: "none"},
		"not a directory":           {Argv: []string{"ls"}, Dir: "file"},
	} {
		_, err := p.Sandbox.Run(t.Context(), p.Scope, "test", cmd)
		WantError(t, err, want)
	}
}
