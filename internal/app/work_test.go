package app

import (
	"context"
	"path/filepath"
	"testing"

	"understudy/executor/embedded"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func open(t *testing.T, yaml string, files Tree) (*App, *sandboxtest.Project) {
	p := sandboxtest.New(t, yaml, files)
	a, err := Open(t.Context(), Options{ConfigFile: p.Settings.Now().Path})
	Check(t, err)
	t.Cleanup(func() { Check(t, a.Close()) })
	return a, p
}

func TestAPanicEndsOnlyItsCall(t *testing.T) {
	a, p := open(t, "", Tree{"a": "old\n"})
	panics := func(ctx context.Context, c *Call) (any, error) {
		session, err := c.sandbox.Open(ctx, c.Scope, "")
		Check(t, err)
		defer session.Close()
		panic("a bug")
	}
	client := Waiter{Lifetime: t.Context(), Progress: func(string) {}}
	for _, slow := range []bool{false, true} {
		_, err := a.Do(t.Context(), Work{Name: "bug", Run: panics, Slow: slow}, client)
		WantError(t, err, "a bug in understudy (a bug)")
	}
	reads := func(ctx context.Context, c *Call) (any, error) {
		return c.RunCommand(ctx, "test", sandbox.Command{Argv: []string{"cat", "a"}})
	}
	result, err := a.Do(t.Context(), Work{Name: "cat", Run: reads, Slow: true}, client)
	Check(t, err)
	WantText(t, string(result), `"stdout":"old\n"`)
	Equal(t, a.queue.entered.Load(), 0)

	Check(t, a.Close())
	left, err := filepath.Glob(p.DB.Path(state.Containers, "*", "*"))
	Check(t, err)
	Equal(t, left, nil)
}

func TestRightsGoWithTheCaller(t *testing.T) {
	a, p := open(t, "", Tree{"a": "old\n"})
	ctx := t.Context()
	client, err := a.Begin(ctx, policy.Client())
	Check(t, err)
	person, err := a.Begin(ctx, policy.Person())
	Check(t, err)

	edit := sandbox.Command{Argv: []string{"sh", "-c", "echo new >a"}, By: policy.Person()}
	_, err = client.RunCommand(ctx, "test", edit)
	Equal(t, fault.KindOf(err), fault.Denied)
	staged, err := person.RunCommand(ctx, "test", edit)
	Check(t, err)

	_, err = client.Verify(ctx, staged.ChangeID, check.Spec{Command: sandbox.Command{Argv: []string{"cat", "a"}}, Install: true})
	Equal(t, fault.KindOf(err), fault.Denied)
	_, err = client.Commit(ctx, change.CommitRequest{ID: staged.ChangeID})
	Equal(t, fault.KindOf(err), fault.Denied)
	WantTree(t, p.Root, Tree{"a": "old\n"})

	committed, err := person.Commit(ctx, change.CommitRequest{ID: staged.ChangeID})
	Check(t, err)
	_, err = client.Undo(ctx, committed.CommitID, false)
	Equal(t, fault.KindOf(err), fault.Denied)
	WantTree(t, p.Root, Tree{"a": "new\n"})
}

func TestTheStateIsOpenedOnlyWhenNeeded(t *testing.T) {
	dir := Dir(t)
	files := Tree{"config.yaml": "state_dir: state\n"}
	files.Write(t, dir)
	a, err := Open(t.Context(), Options{ConfigFile: dir + "/config.yaml"})
	Check(t, err)
	Check(t, a.Close())
	WantTree(t, dir, files)
}
