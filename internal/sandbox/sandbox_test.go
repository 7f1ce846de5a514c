package sandbox_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	. "understudy/internal/testkit"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func sh(script string) sandbox.Command {
	return sandbox.Command{Argv: []string{"sh", "-ec", script}, Person: true}
}

func TestVerdictIsTheExitCodeOnTheStagedBytes(t *testing.T) {
	p := sandboxtest.New(t, "", Tree{".gitignore": "built\n", "a": "old\n", "gone": "x"})
	staged, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(`echo new > a; rm gone; touch b built /tmp/built`))
	Check(t, err)
	verify := func(script string) *sandbox.VerifyResult {
		result, err := p.Sandbox.Verify(t.Context(), p.Scope, staged.ChangeID, sh(script))
		Check(t, err)
		sel, err := p.Changes.Find(t.Context(), p.Scope, staged.ChangeID)
		Check(t, err)
		Equal(t, sel.Verdict.OK, result.OK)
		return result
	}
	Equal(t, verify(`echo PASS; exit 3`).OK, false)
	Equal(t, verify(`test -e built || test -e /tmp/built`).OK, false) // nothing of the first container is left
	Equal(t, verify(`echo old > a; echo x >> b; touch c built`).Rewrote, []string{p.Root + "/a", p.Root + "/b", p.Root + "/c"})
	passed := verify(`grep -qx new a; test ! -e gone; test ! -e c`)
	Equal(t, passed.OK && passed.Rewrote == nil, true)

	_, err = p.Changes.Discard(t.Context(), p.Scope, staged.StagedOps[0].ID)
	Check(t, err)
	sel, err := p.Changes.Find(t.Context(), p.Scope, staged.ChangeID)
	Check(t, err)
	Equal(t, sel.Verdict.Stale && !sel.Verdict.OK, true)

	slow := sh(`sleep 600`)
	slow.Timeout = 0.1
	result, err := p.Sandbox.Verify(t.Context(), p.Scope, staged.ChangeID, slow)
	Check(t, err)
	Equal(t, result.TimedOut && !result.OK, true)
}

func TestVerifyNamesTheFiles(t *testing.T) {
	p := sandboxtest.New(t, "", Tree{"sub/a": "", "gone": ""})
	staged, err := p.Sandbox.Run(t.Context(), p.Scope, "test", sh(`echo x > sub/a; echo x > z; rm gone`))
	Check(t, err)
	for _, c := range []struct{ id, args, want string }{
		{staged.ChangeID, "", "/ "},
		{staged.ChangeID, "-f={file}", "/ -f=/sub/a -f=/z"},
		{staged.StagedOps[1].ID, "-v", "/sub/ -v /sub/a"},
		{staged.StagedOps[1].ID, "{file} -v", "/sub/ /sub/a -v"},
	} {
		cmd := sh(`printf '%s/ %s' "$PWD" "$*"`)
		cmd.Argv = append(append(cmd.Argv, "sh"), strings.Fields(c.args)...)
		result, err := p.Sandbox.Verify(t.Context(), p.Scope, c.id, cmd)
		Check(t, err)
		Equal(t, strings.ReplaceAll(result.Stdout, p.Root, ""), c.want)
	}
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
	WantError(t, err, "conflict", "during the run", "force")
	WantTree(t, p.Root, Tree{"a": "user\n"})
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
