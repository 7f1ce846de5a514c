package change

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

var errCrash = errors.New("crash")

// stopAt runs fn with its nth step failing or, as in a crash, never returning.
func (p *project) stopAt(n int, crash bool, fn func() error) error {
	p.afterStep = func() error {
		if n--; n != -1 {
			return nil
		}
		if crash {
			panic(errCrash)
		}
		return errors.New("disk full")
	}
	defer func() {
		p.afterStep = nil
		if r := recover(); r != nil && r != any(errCrash) {
			panic(r)
		}
	}()
	return fn()
}

func TestACommitIsAllOrNothing(t *testing.T) {
	for _, crash := range []bool{false, true} {
		p := newProject(t, oldFiles)
		c := p.stageTree(newFiles)
		// Each write is stopped one step later than before, until it gets through.
		for _, write := range []struct {
			from, to Tree
			commits  int
			do       func() error
		}{
			{oldFiles, newFiles, 0, func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err }},
			{newFiles, oldFiles, 1, func() error { _, err := p.Undo(t.Context(), p.scope, "", false); return err }},
		} {
			for step := 0; ; step++ {
				failure := p.stopAt(step, crash, write.do)
				if crash {
					Check(t, p.Recover(t.Context()))
				}
				commits, err := p.Commits(t.Context(), p.scope)
				Check(t, err)
				staged, err := p.List(t.Context(), p.scope)
				Check(t, err)
				Equal(t, len(staged) == 1, len(commits) == 0)
				if len(commits) > write.commits {
					WantTree(t, p.root, write.to)
					Equal(t, step > 20, true)
					break
				}
				if WantTree(t, p.root, write.from); !crash {
					WantError(t, failure, "disk full", "the tree is as it was")
				}
			}
		}
	}
}

func TestAMergeOrAPartIsAllOrNothing(t *testing.T) {
	for _, crash := range []bool{false, true} {
		p := newProject(t, Tree{"a": lines(), "b": lines()})
		c := p.stageScript(edit("a", 2, 20) + "mkdir new; mv b new/b")
		Shell(t, p.root, edit("a", 10)+edit("b", 10))
		for commits, write := range []struct {
			part Choice
			want Tree
		}{
			{Choice{Hunks: []int{1}}, Tree{"a": lines(2, 10), "b": lines(10)}},
			{Choice{}, Tree{"a": lines(2, 10, 20), "new/b": lines(10)}},
		} {
			before, staged := ReadTree(t, p.root), p.staged()[0]
			for step := 0; ; step++ {
				_ = p.stopAt(step, crash, func() error {
					_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID, Merge: true, Part: write.part})
					return err
				})
				Check(t, p.Recover(t.Context()))
				made, err := p.Commits(t.Context(), p.scope)
				if Check(t, err); len(made) > commits {
					WantTree(t, p.root, write.want)
					Equal(t, step > 2, true)
					break
				}
				WantTree(t, p.root, before)
				Equal(t, p.staged()[0].Ops.areThoseOf(staged), true)
			}
		}
		Equal(t, len(p.staged()), 0)
	}
}

func TestADeepPathIsWrittenAndTakenBack(t *testing.T) {
	p := newProject(t, nil)
	deep := Tree{strings.Repeat("d/", 3*maxOpenFolders) + "a": "x", strings.Repeat("d/", 100) + "e/b": "x"}
	p.commit(CommitRequest{ID: p.stageTree(deep).ID})
	WantTree(t, p.root, deep)
	_, err := p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	WantTree(t, p.root, Tree{})
}

func TestALargeCommitIsAllOrNothing(t *testing.T) {
	before, after := Tree{}, Tree{}
	for i := range 30 {
		before[fmt.Sprint("d", i%3, "/edit", i)], after[fmt.Sprint("d", i%3, "/edit", i)] = "old", "new"
		before[fmt.Sprint("gone", i%3, "/", i)], after[fmt.Sprint("made", i%3, "/", i)] = "old", "new"
	}
	p := newProject(t, before)
	c := p.stageTree(after)
	for failAt := int32(1); failAt < 180; failAt += 17 {
		var steps atomic.Int32
		p.afterStep = func() error { return map[bool]error{true: errCrash}[steps.Add(1) == failAt] }
		p.refuse(CommitRequest{ID: c.ID}, "the tree is as it was")
	}
	p.afterStep = nil
	p.commit(CommitRequest{ID: c.ID})
	WantTree(t, p.root, after)
}

func TestRecoveryKeepsAnEditMadeAfterTheCrash(t *testing.T) {
	for step := range 9 {
		p := newProject(t, Tree{"a": "old", "b": "old"})
		c := p.stageTree(Tree{"a": "new", "b": "new"})
		_ = p.stopAt(step, true, func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err })
		Tree{"a": "mine"}.Write(t, p.root)
		Check(t, p.Recover(t.Context()))
		files := ReadTree(t, p.root)
		Equal(t, files["a"], "mine")
		Equal(t, len(files), 2)
	}
}

// The edit may be the change itself, applied by hand.
func TestRecoveryKeepsAFileThatTheCommitHadNotYetMade(t *testing.T) {
	p := newProject(t, nil)
	c := p.stageTree(Tree{"a": "new", "b": "new"})
	_ = p.stopAt(0, true, func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err })
	Tree{"b": "new"}.Write(t, p.root)
	Check(t, p.Recover(t.Context()))
	WantTree(t, p.root, Tree{"b": "new"})
}

func TestWhatAnEditKeepsOutIsOfferedBack(t *testing.T) {
	p := newProject(t, Tree{"dir/a": "old"})
	c := p.stageTree(Tree{"dir": "new"})
	_ = p.stopAt(4, true, func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err })
	Tree{"dir": "mine"}.Write(t, p.root)
	Check(t, p.Recover(t.Context()))
	WantTree(t, p.root, Tree{"dir": "mine"})
	staged, err := p.List(t.Context(), p.scope)
	Check(t, err)
	Equal(t, []string{staged[0].Source, staged[1].ID}, []string{"recovery", c.ID})
	p.refuse(CommitRequest{ID: staged[0].ID}, "conflict")
	p.commit(CommitRequest{ID: staged[0].ID, Force: true})
	WantTree(t, p.root, Tree{"dir/a": "old"})
}

func TestMissingContent(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat("x", 300<<10)} { // a row, and a file
		before := Tree{"a": "old" + padding, "b": "old"}
		p := newProject(t, before)
		lose := func(content string) {
			digest, err := state.Digest(strings.NewReader(content))
			if Check(t, err); padding == "" {
				_, err = p.db.Exec(`DELETE FROM blobs WHERE digest = ?`, digest)
			} else {
				err = os.Remove(p.db.Path("blobs", digest))
			}
			Check(t, err)
		}
		broken, whole := p.stageTree(Tree{"a": "lost" + padding, "b": "new"}), p.stageTree(Tree{"a": "new", "b": "new"})
		lose("lost" + padding)
		p.refuse(CommitRequest{ID: broken.ID}, "missing or damaged", "the tree is as it was")
		lose(before["a"]) // the commit saves it again
		p.commit(CommitRequest{ID: whole.ID})
		_, err := p.Undo(t.Context(), p.scope, "", false)
		Check(t, err)
		WantTree(t, p.root, before)
	}
}

func TestAnEditDuringTheCommitStopsIt(t *testing.T) {
	p := newProject(t, Tree{"a": "old", "b": "old"})
	c := p.stageTree(Tree{"a": "new", "b": "new"})
	p.afterStep = func() error { return os.WriteFile(p.root+"/b", []byte("mine"), 0o644) }
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID})
	WantError(t, err, "changed while the commit was under way")
	WantTree(t, p.root, Tree{"a": "old", "b": "mine"})
}
