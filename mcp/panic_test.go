package mcp

import (
	"context"
	"path/filepath"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/state"
)

func TestAPanicEndsOnlyItsCall(t *testing.T) {
	server, p := newServerWith(t, "sandbox: {prestart: 0}", Tree{"a": "old\n"})
	inContainer := func(ctx context.Context, c call, _ noArgs) (noArgs, error) {
		session, err := p.Sandbox.Open(ctx, c.scope, "")
		Check(t, err)
		defer session.Close()
		panic("a bug")
	}
	server.tools = append(server.tools, define("quick", reads, "", inContainer), define("slow", reads, "", inContainer).slow())
	s := connect(t, server, newClient(), "")
	for _, name := range []string{"quick", "slow"} {
		s.refused(name, `{}`, "a bug in understudy (a bug)")
	}
	Equal(t, resultOf[sandbox.CommandResult](s, "run_command", `{"argv":["cat","a"]}`).Stdout, "old\n")
	Equal(t, server.queue.entered.Load(), 0)

	Check(t, p.Sandbox.Close())
	left, err := filepath.Glob(p.DB.Path(state.Containers, "*", "*"))
	Check(t, err)
	Equal(t, left, nil)
}
