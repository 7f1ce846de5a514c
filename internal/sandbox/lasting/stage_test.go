//go:build linux

package lasting

import (
	"testing"
	"time"

	"understudy/executor/embedded"
	. "understudy/internal/dev/testkit"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/sandboxtest"
	"understudy/policy"
)

func TestMain(m *testing.M) {
	embedded.Init()
	m.Run()
}

func TestWorkThatWouldGoWithItsContainerIsStagedAtIntervals(t *testing.T) {
	defer func(was time.Duration) { saveEvery = was }(saveEvery)
	saveEvery = 20 * time.Millisecond
	t.Setenv("PATH", "/usr/bin:/bin")
	p := sandboxtest.New(t, "sandbox: {staging: copy}", nil)
	b, err := New(p.Sandbox, p.Changes, p.Outputs, p.DB).Open(t.Context(), p.Scope, Opening{})
	Check(t, err)
	for files, script := range []string{"echo 1 >a", "echo 2 >b"} {
		_, err := b.Run(t.Context(), sandbox.Command{Argv: []string{"sh", "-c", script}, By: policy.Person()})
		Check(t, err)
		for isSaved := false; !isSaved; time.Sleep(saveEvery) {
			staged, err := p.Changes.List(t.Context(), p.Scope)
			Check(t, err)
			isSaved = len(staged) == 1 && len(staged[0].Ops) == files+1 && staged[0].Unfinished != ""
		}
	}
	last, err := b.Close(t.Context(), Closing{})
	Check(t, err)
	staged, err := p.Changes.List(t.Context(), p.Scope)
	Check(t, err)
	Equal(t, []any{len(staged), staged[0].ID, staged[0].Unfinished}, []any{1, last.ChangeID, ""})
}

func TestAClosedSandboxIsNotHeldUntilItWouldHaveExpired(t *testing.T) {
	t.Setenv("PATH", "/usr/bin:/bin")
	p := sandboxtest.New(t, "", nil)
	b, err := New(p.Sandbox, p.Changes, p.Outputs, p.DB).Open(t.Context(), p.Scope, Opening{Idle: time.Hour})
	Check(t, err)
	_, err = b.Close(t.Context(), Closing{})
	Check(t, err)
	Equal(t, b.expiry.Stop(), false)
}
