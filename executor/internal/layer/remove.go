package layer

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"understudy/internal/sys/nolink"
)

// RemoveAll removes a scratch folder, whatever modes a container left in it.
func RemoveAll(dir string) error {
	entries, _ := os.ReadDir(dir)
	var parts sync.WaitGroup
	for _, e := range entries {
		parts.Go(func() { _ = removeLocked(dir, e.Name()) }) // what is left fails again below
	}
	parts.Wait()
	return removeLocked(filepath.Dir(dir), filepath.Base(dir))
}

func removeLocked(parent, name string) error {
	path := filepath.Join(parent, name)
	if os.RemoveAll(path) == nil {
		return nil
	}
	if dir, err := os.OpenRoot(parent); err == nil {
		unlock(dir, name)
		_ = dir.Close()
	}
	return os.RemoveAll(path)
}

// unlock opens a folder, and those below it, to their owner. A failure shows when they are removed.
func unlock(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := readDir(dir)
	for _, e := range entries {
		unlock(dir, e.Name())
	}
}

func readDir(dir *os.Root) ([]fs.DirEntry, error) {
	f, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

// Empty removes what it can from a folder below a dead container's upper one, by no link.
func Empty(upper, below string) {
	dir, err := nolink.Open(upper, upper+below)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := readDir(dir)
	for _, e := range entries {
		_ = dir.RemoveAll(e.Name())
	}
	_ = upperView{diskView{dir}}.merge()
}
