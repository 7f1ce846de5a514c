package layer

import (
	"io/fs"
	"os"

	"understudy/internal/sys/nolink"
)

// RemoveAll removes a scratch folder, whatever modes a container left in it.
func RemoveAll(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return os.RemoveAll(dir)
	}
	defer root.Close()
	if os.Geteuid() != 0 {
		unlock(root)
	}
	return os.RemoveAll(dir)
}

func unlock(dir *os.Root) {
	entries, _ := readDir(dir)
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		_ = dir.Chmod(e.Name(), 0o700) // a failure shows when the folder is removed
		if sub, err := dir.OpenRoot(e.Name()); err == nil {
			unlock(sub)
			_ = sub.Close()
		}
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
