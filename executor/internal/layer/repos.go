package layer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
)

// GitParts returns the folders outside the roots that the tree's repositories
// are kept in. A file in the project names them, and could name any repository
// of the user's, so each needs a proof that it belongs to this work tree.
func (t *Tree) GitParts() (dirs, warnings []string) {
	outside := func(dir string) bool {
		real, err := filepath.EvalSymlinks(dir)
		return err == nil && !t.scope.Shows(real)
	}
	t.top.eachMarked(t.Root, func(path string, f *folder) {
		if !f.has(".git") {
			return
		}
		repo, ok := gitrepo.At(path)
		if !ok {
			return
		}
		parts := slices.DeleteFunc(repo.Parts(), func(dir string) bool { return !outside(dir) })
		switch {
		case len(parts) == 0:
		case outside(repo.GitDir) && repo.PointsBack(), t.checkedOutHere(repo) && !repo.Unpacked():
			dirs = append(dirs, parts...)
		default:
			warnings = append(warnings, fmt.Sprintf("git will fail in %s: it uses %s, and nothing shows that the two belong together; "+
				"if they do, add that folder to sandbox.mounts", path, parts[0]))
		}
	})
	return dirs, warnings
}

// checkedOutHere reports whether the index knows the very inodes of the work tree, which no download can.
func (t *Tree) checkedOutHere(repo gitrepo.Repo) bool {
	index, err := repo.Index()
	if err != nil {
		return false
	}
	const samples = 32
	tried, known := 0, 0
	for i := 0; i < len(index.Entries); i += len(index.Entries)/samples + 1 {
		file := index.Entries[i]
		info, err := os.Lstat(filepath.Join(repo.Top, file.Name))
		if err == nil && uint32(inode.Of(info).Ino) == file.Inode() && inode.Of(info).Changed.Unix() == file.Changed() {
			known++
		}
		tried++
	}
	return 2*known > tried
}
