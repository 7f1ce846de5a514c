package change

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/cryptotest"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

// beside returns another project with the same state.
func (p *project) beside(root string) *project {
	other := &project{T: p.T, Store: NewStore(p.db, time.Hour), root: root, scope: Scope(p, root)}
	other.patience = 50 * time.Millisecond
	return other
}

func TestAStuckCommitHoldsUpOnlyItsProject(t *testing.T) {
	p := newProject(t, Tree{"sub/a": "old"})
	elsewhere, below := p.beside(Dir(t)), p.beside(p.root+"/sub")
	own, theirs := p.stageTree(Tree{"sub/a": "new"}), elsewhere.stageTree(Tree{"b": "new"})
	paused := make(chan struct{})
	p.afterStep = func() error {
		p.afterStep = nil
		go state.WhileNothingIsHeld(func() { close(paused) })
		Check(t, errors.Join(elsewhere.Recover(t.Context()), elsewhere.Settle(t.Context(), elsewhere.scope)))
		Equal(t, errors.Is(elsewhere.Collect(t.Context(), state.Cutoff{}), state.ErrHeld), true)
		elsewhere.commit(CommitRequest{ID: theirs.ID})
		holder := fmt.Sprint("a commit by process ", os.Getpid())
		WantError(t, below.Settle(t.Context(), below.scope), "gave up after 50ms", holder)
		_, err := below.Discard(t.Context(), below.scope, own.ID)
		WantError(t, err, holder)
		select {
		case <-paused:
			t.Error("the process could be suspended within a commit")
		default:
		}
		return nil
	}
	p.commit(CommitRequest{ID: own.ID})
	<-paused
	WantTree(t, p.root, Tree{"sub/a": "new"})
}

// manyIn returns a folder of files that are edited, deleted and made, before and after.
func manyIn(dir string, count int) (before, after Tree) {
	before, after = Tree{}, Tree{}
	for i := range count {
		before[fmt.Sprint(dir, "/edit", i)], after[fmt.Sprint(dir, "/edit", i)] = "old", "new"
		before[fmt.Sprint(dir, "/deep/gone/", i)], after[fmt.Sprint(dir, "/deep/made/", i)] = "old", "new"
	}
	return before, after
}

func TestAFolderThatIsMovedDuringACommitIsLeftWhole(t *testing.T) {
	for _, trial := range []struct {
		files, stride int
		crash         bool
	}{{2, 1, false}, {2, 1, true}, {20, 13, false}} {
		before, after := manyIn("src", trial.files)
		movedBefore, movedAfter := manyIn("x/lib", trial.files)
		for at, hasLanded := 1, false; !hasLanded; at += trial.stride {
			p := newProject(t, before)
			c := p.stageTree(after)
			move := func() error {
				return errors.Join(os.Mkdir(p.root+"/x", 0o755), os.Rename(p.root+"/src", p.root+"/x/lib"))
			}
			commit := func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err }
			var steps atomic.Int32
			if trial.crash {
				_ = p.stopAt(at, true, commit)
			} else {
				p.afterStep = func() error {
					if steps.Add(1) == int32(at) {
						return move()
					}
					return nil
				}
				if err := commit(); err != nil {
					WantError(t, err, "the tree is as it was: ")
				}
			}
			if p.afterStep = nil; int(steps.Load()) < at {
				Check(t, errors.Join(move(), p.Recover(t.Context())))
			}
			if hasLanded = len(p.staged()) == 0; hasLanded {
				WantTree(t, p.root, movedAfter)
			} else {
				WantTree(t, p.root, movedBefore)
			}
		}
	}
}

func TestAFolderThatLeavesTheProjectDuringACommitIsNamed(t *testing.T) {
	p := newProject(t, Tree{"src/a": "old"})
	c := p.stageTree(Tree{"src/a": "new"})
	p.afterStep = func() error {
		p.afterStep = nil
		return os.Rename(p.root+"/src", Dir(t)+"/src")
	}
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID})
	WantError(t, err, "as it was but for "+p.root+"/src, which left the project")
}

func TestAReadOnlyFolderIsWrittenInAndStaysReadOnly(t *testing.T) {
	before, after := manyIn("src", 1)
	p := newProject(t, before)
	c := p.stageTree(after)
	Shell(t, p.root, `chmod 555 src src/deep src/deep/gone`)
	defer Shell(t, p.root, `chmod -R u+w .`)
	const modes = `stat -c %a src src/*/ src/*/*/ | xargs`
	for step := 0; len(p.staged()) > 0; step++ {
		WantTree(t, p.root, before)
		Equal(t, Shell(t, p.root, modes), "555 555 555\n")
		Check(t, p.stopAt(step, true, func() error { _, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID}); return err }))
		Check(t, p.Recover(t.Context()))
	}
	WantTree(t, p.root, after)
	Equal(t, Shell(t, p.root, modes), "555 555 755\n")
	_, err := p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	WantTree(t, p.root, before)
	Equal(t, Shell(t, p.root, modes), "555 555 555\n")
}

func TestACommitWhoseStateIsDeletedIsTakenBack(t *testing.T) {
	p := newProject(t, Tree{"a": "old"})
	c := p.stageTree(Tree{"a": "new"})
	steps := 0
	p.afterStep = func() error {
		if steps++; steps < 3 { // the last
			return nil
		}
		return os.RemoveAll(p.db.Path())
	}
	_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: c.ID})
	WantError(t, err, "the tree is as it was", "was deleted")
	WantTree(t, p.root, Tree{"a": "old"})
}

// A database is cut short or has a page zeroed, wherever that may be.
func TestARepairSavesOnlyWhatIsWhole(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1) // the ids of the changes decide which of them share a page
	p, random := newProject(t, nil), rand.New(rand.NewPCG(1, 2))
	whole := map[string]string{}
	for i := range 12 {
		files := Tree{}
		for j := range 15 {
			files[fmt.Sprint(i, "-", j)] = strings.Repeat(fmt.Sprint(i, j), 1+random.IntN(1000))
		}
		c := p.stageTree(files)
		whole[c.ID] = c.Ops.Digest()
	}
	_, err := p.db.ExecContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`)
	Check(t, err)
	sound, saved := Shell(t, p.db.Path(), `cat state.db`), 0
	const trials, page = 8, 4096
	for trial := range trials {
		at := len(sound) / page * trial / trials * page
		damaged := sound[:at+100]
		if trial%2 == 1 {
			damaged = sound[:at] + strings.Repeat("\x00", page) + sound[at+page:]
		}
		dir := Dir(t)
		Tree{"state.db": damaged}.Write(t, dir)
		repaired, err := state.Repair(t.Context(), dir)
		Check(t, err)
		Equal(t, Shell(t, dir, `cat "$1"`, repaired.Kept) == damaged, true)
		db, err := state.Open(t.Context(), dir)
		Check(t, err)
		Check(t, db.Check(t.Context()))
		store := NewStore(db, 0)
		changes, err := store.List(t.Context(), p.scope)
		Check(t, err)
		Equal(t, len(changes), repaired.Changes)
		for _, c := range changes {
			Equal(t, c.Ops.Digest(), whole[c.ID])
			for _, op := range c.Ops {
				_, err := store.Content(t.Context(), op.New)
				Check(t, err)
			}
		}
		saved += len(changes)
		Check(t, db.Close())
	}
	Equal(t, saved > trials*len(whole)/2, true)
}

func TestACommitUnderWayIsNeitherMendedNorRepaired(t *testing.T) {
	p := newProject(t, Tree{"a": "old", "b": "old"})
	c, renamed := p.stageTree(Tree{"a": "new", "b": "new"}), Dir(t)+"/renamed"
	p.afterStep = func() error {
		p.afterStep = nil
		Check(t, os.Rename(p.root, renamed))
		there := p.beside(renamed)
		WantError(t, there.Settle(t.Context(), there.scope), "gave up", "a commit by process")
		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := state.Repair(impatient, p.db.Path())
		WantError(t, err, "while it waited for a commit")
		return nil
	}
	p.commit(CommitRequest{ID: c.ID})
	WantTree(t, renamed, Tree{"a": "new", "b": "new"})
}

func TestMakingRoomFreesOnlyWhatWasDropped(t *testing.T) {
	p := newProject(t, Tree{"a": "old"})
	dropped := p.stageTree(Tree{"a": "dropped", "b": "in a commit too"})
	_, err := p.Discard(t.Context(), p.scope, dropped.ID)
	Check(t, err)
	save := func(content string) string {
		blobs := p.db.NewBlobWriter(t.Context())
		digest, err := blobs.Save(strings.NewReader(content))
		Check(t, errors.Join(err, blobs.Flush()))
		return digest
	}
	merged := save("merged, and not yet staged")
	_, err = p.db.ExecContext(t.Context(), `UPDATE blobs SET used_at = used_at - 5000`)
	Check(t, err)
	unlock, err := p.lock(t.Context(), p.scope, "a commit")
	Check(t, err)
	defer unlock()
	overwritten := save("in a commit too")

	short := &room{db: p.db, giveBack: p.db.SpendReserve()}
	short.take(dropped.Ops)
	short.free(t.Context())
	stored := p.db.NewBlobWriter(t.Context())
	Equal(t, []bool{stored.Has(dropped.Ops[0].New.Digest), stored.Has(merged), stored.Has(overwritten)}, []bool{false, true, true})
}
