//go:build linux && cgo

package embedded

import (
	"bytes"
	"os"
	"testing"

	"understudy/executor"
	"understudy/executor/internal/core"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

func TestASpareShowsTheTreeAsItIsWhenClaimed(t *testing.T) {
	NeedContainers(t)
	scratch, root := Dir(t)+"/scratch", Dir(t)+"/root"
	Tree{"dir/a": "old", "dir/.env": "SECRET"}.Write(t, root)
	e := core.New(runtime{}, executor.Options{ScratchDir: scratch, Prestart: 1})
	for _, c := range []struct {
		edit, want string
		claimed    bool
	}{
		{`printf new > dir/n; mv dir/n dir/a; printf b > b`, "bnew", true},
		{`printf SECRET > dir/x.key`, "bnew", false},
		{`ln dir/.env c`, "bnew", false},
		{`cd ..; mv root old; cp -a old root; printf 2 > root/b`, "2new", false},
	} {
		spec := executor.Spec{Scope: Scope(t, root), Env: []string{"PATH=" + os.Getenv("PATH")}}
		e.Expect(spec)
		spare := e.Waiting()[0]
		Shell(t, root, c.edit)
		box, err := e.Start(t.Context(), spec)
		Check(t, err)
		Equal(t, box == spare, c.claimed)
		var out bytes.Buffer
		_, err = box.Run(t.Context(), executor.Command{Argv: []string{"sh", "-c", `cat $(find . -type f | sort); echo >> b`}, Dir: root, Stdout: &out})
		Check(t, err)
		Equal(t, out.String(), c.want)
		diff, err := box.Changes(t.Context(), executor.DiffOptions{MaxFileBytes: 100, Save: state.Digest})
		Check(t, err)
		Equal(t, diff.Entries[0].Conflict, "") // an edit while it waited is no conflict
		Check(t, box.Close())
	}
	e.Expect(executor.Spec{Scope: Scope(t, root)})
	Check(t, e.Close())
	WantTree(t, scratch, Tree{"embedded": Folder})
}
