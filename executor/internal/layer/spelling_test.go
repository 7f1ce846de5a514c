package layer

import (
	"os"
	"testing"
	"time"

	"understudy/executor"
	"understudy/internal/dev/testkit"
	"understudy/internal/state"
)

// treeRecord is a whole tree, as the record of a container that rewrote it.
type treeRecord string

func (r treeRecord) top(string) (view, error) {
	root, err := os.OpenRoot(string(r))
	return diskView{root}, err
}

func TestWhereCaseIsIgnoredARenameByCaseIsLeftOutWhole(t *testing.T) {
	root, written := testkit.Dir(t), testkit.Dir(t)
	testkit.Tree{"a": "x", "src/Foo": "x", "src/caf\u00e9": "x"}.Write(t, root)
	testkit.Tree{"a": "y", "src/foo": "x", "src/cafe\u0301": "x", "src/new": "x", "src/NEW": "x"}.Write(t, written)
	trees, err := new(Scanner).Scan(t.Context(), testkit.Scope(t, root), []string{root}, ScanOptions{})
	testkit.Check(t, err)
	testkit.Check(t, os.Link(root+"/a", root+"/A")) // what such a file system would find
	diff, err := Diff(t.Context(), []Written{{Tree: trees[0], Record: treeRecord(written)}}, nil, time.Now(), executor.DiffOptions{MaxFileBytes: 10, Save: state.Digest})
	testkit.Check(t, err)
	testkit.Equal(t, len(diff.Entries), 1) // the edit of a
	testkit.Equal(t, diff.LeftOut[0].Reason, reasonCase)
	testkit.Equal(t, diff.LeftOut[0].Count, 6)
}
