package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/internal/sys/inode"
)

// maxAlternates is more stores of objects than any real repository borrows from.
const maxAlternates = 16

// Parts returns the folders in which git keeps the repository, as its files name them.
func (r Repo) Parts() []string {
	if !isDir(r.CommonDir+"/objects") || !isDir(r.CommonDir+"/refs") {
		return nil
	}
	return slices.Compact(append([]string{r.GitDir, r.CommonDir}, r.storesAsNamed()[1:]...))
}

// Stores returns the real paths of the folders that hold its objects: its own, and those that it borrows from.
func (r Repo) Stores() (stores []string) {
	for _, store := range r.storesAsNamed() {
		if real, err := filepath.EvalSymlinks(store); err == nil {
			stores = append(stores, real)
		}
	}
	return stores
}

func (r Repo) storesAsNamed() []string {
	stores := []string{r.CommonDir + "/objects"}
	for i := 0; i < len(stores) && i < maxAlternates; i++ {
		list, _ := ReadFile(stores[i] + "/info/alternates")
		for line := range strings.Lines(string(list)) {
			store := strings.TrimRight(line, "\r\n")
			if !filepath.IsAbs(store) {
				store = filepath.Join(stores[i], store)
			}
			if store = filepath.Clean(store); isDir(store+"/pack") && isDir(store+"/info") && !slices.Contains(stores, store) {
				stores = append(stores, store)
			}
		}
	}
	return stores
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// PointsBack reports whether GitDir names Top as its work tree, as git has that
// of a linked work tree or a submodule do.
func (r Repo) PointsBack() bool {
	if link, ok := pointer(filepath.Join(r.GitDir, "gitdir"), ""); ok {
		return sameFile(filepath.Dir(link), r.Top)
	}
	tree := readConfig(filepath.Join(r.GitDir, "config")).value("core", "worktree")
	return tree != "" && (sameFile(tree, r.Top) && filepath.IsAbs(tree) || sameFile(filepath.Join(r.GitDir, tree), r.Top))
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// Unpacked reports whether a file that names another of its parts was given its time, as one from an archive is. Git's own are never changed once written.
func (r Repo) Unpacked() bool {
	return slices.ContainsFunc([]string{r.GitDir + "/commondir", r.CommonDir + "/objects/info/alternates"}, func(path string) bool {
		info, err := os.Lstat(path)
		return err == nil && inode.Of(info).Changed.Sub(info.ModTime()).Abs() > 2*time.Second
	})
}
