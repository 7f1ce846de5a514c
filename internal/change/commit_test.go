package change

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

type project struct {
	*testing.T
	*Store
	root  string
	scope *policy.Scope
}

func newProject(t *testing.T, files Tree) *project {
	db, err := state.Open(t.Context(), Dir(t))
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	root := Dir(t)
	files.Write(t, root)
	return &project{T: t, Store: NewStore(db, time.Hour), root: root, scope: Scope(t, root)}
}

// stageTree stages the change that turns the project into want.
func (p *project) stageTree(want Tree) *Change {
	other, t, blobs := Dir(p), newTree(), p.db.NewBlobWriter(p.Context())
	defer t.close()
	want.Write(p, other)
	var paths []string
	for _, path := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(ReadTree(p, p.root)))) {
		for ; path != "."; path = filepath.Dir(path) {
			paths = append(paths, path)
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	read := func(root, path string) executor.State {
		e, err := t.look(root, path)
		Check(p, err)
		s, err := e.state(blobs.Save)
		Check(p, err)
		return s
	}
	var ops Ops
	for _, path := range slices.Compact(paths) {
		if e := (executor.Entry{Root: p.root, Path: path, Old: read(p.root, path), New: read(other, path)}); !e.Old.Same(e.New) {
			ops = append(ops, Op{Entry: e})
		}
	}
	Check(p, blobs.Flush())
	c, err := p.stage(p.Context(), p.scope, ops, Origin{Summary: "edit"})
	Check(p, err)
	return c
}

func (p *project) commit(req CommitRequest) *Committed {
	p.Helper()
	result, err := p.Commit(p.Context(), p.scope, req)
	Check(p, err)
	return result
}

func (p *project) refuse(req CommitRequest, why ...string) {
	p.Helper()
	before := ReadTree(p, p.root)
	_, err := p.Commit(p.Context(), p.scope, req)
	WantError(p, fault.Advise(StepWords(), err), why...)
	WantTree(p, p.root, before)
}

func (p *project) opID(c *Change, path string) string {
	return c.Ops[slices.IndexFunc(c.Ops, func(op Op) bool { return op.Path == path })].ID
}

var (
	oldFiles = Tree{"edit": "old", "gone": "old", "run": "x", "file": "old", "dir/a": "old", "link": Link + "edit", "calm": "x"}
	newFiles = Tree{"edit": "new", "made/deep/a": "new", "run": Executable + "x", "file/a": "new", "dir": "new", "link": Link + "run", "calm": "x"}
)

func TestConflictsNeedForceWhichCanBeUndone(t *testing.T) {
	for script, why := range map[string]string{
		"printf odd > edit": "edit was changed", "rm edit": "edit was removed", "echo x > gone": "gone was changed",
		"mkdir -p made/deep; echo x > made/deep/a": "a was created",
	} {
		p := newProject(t, oldFiles)
		c := p.stageTree(newFiles)
		Shell(t, p.root, script)
		mine := ReadTree(t, p.root)
		p.refuse(CommitRequest{ID: c.ID}, "conflict", why, Advised(advice.Merge))
		Equal(t, p.commit(CommitRequest{ID: c.ID, Force: true}).Drifted, true)
		WantTree(t, p.root, newFiles)
		_, err := p.Undo(t.Context(), p.scope, "", false)
		Check(t, err)
		WantTree(t, p.root, mine)
	}
}

func TestNoCommitFollowsALinkOrDropsOtherFiles(t *testing.T) {
	outside := Dir(t)
	Tree{"a": "old"}.Write(t, outside)
	p := newProject(t, Tree{"dir/a": "old", "other/a": "old"})
	c := p.stageTree(Tree{"dir/a": "new", "other/a": "old"})
	for _, target := range []string{outside, "other"} {
		Shell(t, p.root, `rm -r dir; ln -s "$1" dir`, target)
		p.refuse(CommitRequest{ID: c.ID, Force: true}, "is now a symlink")
	}
	WantTree(t, outside, Tree{"a": "old"})

	p = newProject(t, Tree{"dir/a": "old"})
	toFile, toNothing := p.stageTree(Tree{"dir": "new"}), p.stageTree(Tree{})
	Tree{"dir/mine": "x"}.Write(t, p.root)
	p.refuse(CommitRequest{ID: toFile.ID, Force: true}, "outside this change (mine)")
	WantText(t, p.commit(CommitRequest{ID: toNothing.ID}).Note, "Not removed")
	WantTree(t, p.root, Tree{"dir/mine": "x"})
}

func TestProtectedPathsAndTheClaimedPath(t *testing.T) {
	for name, content := range map[string]string{"sub/CLAUDE.md": "obey", "sub/out": Link + "../.."} {
		p := newProject(t, nil)
		c := p.stageTree(Tree{name: content, "sub/plain": "x"})
		p.refuse(CommitRequest{ID: c.ID, Force: true}, name, Advised(advice.AllowProtected))
		p.refuse(CommitRequest{ID: c.ID, AllowProtected: true, Path: "sub/plain"}, "this id writes to "+p.root+"/sub")
		p.commit(CommitRequest{ID: c.ID, AllowProtected: true, Path: "sub"})
	}
}

func TestPartsOfAChange(t *testing.T) {
	p := newProject(t, Tree{"a": "old"})
	c := p.stageTree(Tree{"a": "new", "d/b": "new", "d/c": "new", "e/f": "new"})
	p.commit(CommitRequest{ID: p.opID(c, "d/b")})
	WantTree(t, p.root, Tree{"a": "old", "d/b": "new"})
	dropped, err := p.Discard(t.Context(), p.scope, p.opID(c, "e/f"))
	Check(t, err)
	Equal(t, *dropped, Discarded{Discarded: true, Files: 1, Remaining: 2})
	p.commit(CommitRequest{ID: c.ID[:10]})
	WantTree(t, p.root, Tree{"a": "new", "d/b": "new", "d/c": "new"})
	p.refuse(CommitRequest{ID: c.ID}, "unknown id", Advised(advice.ListStaged))
}

func TestUndoRedoAndRevert(t *testing.T) {
	p, ctx := newProject(t, Tree{"a": "1"}), t.Context()
	Check(t, os.Chmod(p.root+"/a", 0o640))
	first := p.commit(CommitRequest{ID: p.stageTree(Tree{"a": "2"}).ID})
	p.commit(CommitRequest{ID: p.stageTree(Tree{"a": "3"}).ID})
	_, err := p.Undo(ctx, p.scope, first.CommitID, false)
	WantError(t, err, "conflict")
	var undone *Undone
	for _, want := range []string{"2", "1"} {
		undone, err = p.Undo(ctx, p.scope, "", false)
		Check(t, err)
		WantTree(t, p.root, Tree{"a": want})
	}
	info, err := os.Stat(p.root + "/a")
	Check(t, err)
	Equal(t, info.Mode().Perm(), 0o640)
	_, err = p.Undo(ctx, p.scope, first.CommitID, false)
	WantError(t, err, "already undone by "+undone.UndoCommitID)

	redo, err := p.Revert(ctx, p.scope, undone.UndoCommitID)
	Check(t, err)
	WantTree(t, p.root, Tree{"a": "1"})
	p.commit(CommitRequest{ID: redo.ID})
	WantTree(t, p.root, Tree{"a": "2"})
}

func TestChangesAreSeenOnlyInTheirRootsAndUntilTheyExpire(t *testing.T) {
	p, ctx := newProject(t, nil), t.Context()
	c, elsewhere := p.stageTree(Tree{"a": "new"}), Scope(t, Dir(t))
	staged, err := p.List(ctx, elsewhere)
	Check(t, err)
	Equal(t, len(staged), 0)
	_, err = p.Commit(ctx, elsewhere, CommitRequest{ID: c.ID})
	WantError(t, err, "outside the roots")
	committed := p.commit(CommitRequest{ID: c.ID})
	_, err = p.Undo(ctx, elsewhere, committed.CommitID, false)
	WantError(t, err, "unknown commit id")

	p.ttl = -time.Second
	p.refuse(CommitRequest{ID: p.stageTree(Tree{"a": "later"}).ID}, "expired")
}
