package change

import (
	"os"
	"testing"

	. "understudy/internal/dev/testkit"
)

// describe lists all that each entry carries, as other programs see it.
const describe = `for f in "$@"; do stat -c '%A %u:%g' "$f"; getfacl -cnp "$f"; getfattr -h -m '^user' -d "$f" | grep -v '^#' || true; done`

func TestCommitAndUndoKeepWhatEntriesCarry(t *testing.T) {
	NeedPrograms(t, "setfacl", "setfattr")
	p := newProject(t, Tree{"shared/acl": "1", "shared/plain": "1", "old/deep/moved": "moves", "gone/file": "2"})
	Shell(t, p.root, `[ "$(id -u)" != 0 ] || chown -R 4321:4322 .
		chmod 640 shared/acl; setfacl -m u:4444:rw shared/acl old/deep/moved gone/file; setfacl -dm u:5555:rwx shared gone old/deep
		for f in shared/acl gone gone/file old old/deep/moved; do setfattr -n user.note -v kept $f; done; chmod g+s gone old; chmod +t gone`)
	all := []string{"shared/acl", "shared/plain", "old", "old/deep", "old/deep/moved", "gone", "gone/file"}
	before, staying := Shell(t, p.root, describe, all...), Shell(t, p.root, describe, all[:5]...)

	c := p.stageTree(Tree{"shared/acl": "new", "shared/plain": "new", "new/deep/moved": "moves"})
	// A container keeps the permission bits, and a Tree has none.
	_, err := p.db.Exec(`UPDATE ops SET new_mode = old_mode WHERE old_type = new_type; UPDATE ops SET new_mode = ? WHERE path = 'new/deep/moved'`, 0o664)
	Check(t, err)
	p.commit(CommitRequest{ID: c.ID})
	Equal(t, Shell(t, p.root, describe, "shared/acl", "shared/plain", "new", "new/deep", "new/deep/moved"), staying)
	_, err = p.Undo(t.Context(), p.scope, "", false)
	Check(t, err)
	Equal(t, Shell(t, p.root, describe, all...), before)
}

func TestWhatCannotBeKeptStopsTheCommit(t *testing.T) {
	files := Tree{"a": "1", "twin": "1", "other": "1"}
	p := newProject(t, files)
	Shell(t, p.root, `ln -f a twin`)
	for _, edits := range []Tree{{"a": "2", "other": "2"}, {"twin": ""}} {
		_, err := p.Commit(t.Context(), p.scope, CommitRequest{ID: p.stageEdits(edits).ID, Force: true})
		WantError(t, err, "nothing was written", "2 names (hard links)")
		WantTree(t, p.root, files)
	}
}

func TestASetIDProgramIsProtectedAndStaysOne(t *testing.T) {
	p := newProject(t, Tree{"tool": Executable + "old"})
	Shell(t, p.root, `chmod u+s tool`)
	c := p.stageEdits(Tree{"tool": Executable + "new"})
	Equal(t, protectedIn(c), []string{"tool"})
	p.commit(CommitRequest{ID: c.ID, AllowProtected: true})
	info, err := os.Stat(p.root + "/tool")
	Check(t, err)
	Equal(t, info.Mode(), os.ModeSetuid|0o755)
}
