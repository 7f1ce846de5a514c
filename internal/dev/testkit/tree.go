package testkit

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// Tree is files by relative path. A value is a file's content, unless it starts with a mark below.
type Tree map[string]string

// Marks for what is not a plain file.
const (
	Folder     = "<dir>"
	Link       = "<link>" // then the target
	Executable = "<exec>" // then the content
)

// Write makes the tree's entries in dir, and the folders above them.
func (tree Tree) Write(t Reporter, dir string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		path, value := filepath.Join(dir, name), tree[name]
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(value, Link); ok {
			Check(t, os.Symlink(target, path))
		} else if content, ok := strings.CutPrefix(value, Executable); ok {
			Check(t, os.WriteFile(path, []byte(content), 0o755))
		} else if value == Folder {
			Check(t, os.MkdirAll(path, 0o755))
		} else {
			Check(t, os.WriteFile(path, []byte(value), 0o644))
		}
	}
}

// ReadTree reads all of dir but .git. It lists a folder only if it is empty.
func ReadTree(t Reporter, dir string) Tree {
	t.Helper()
	tree := Tree{}
	Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name := path[len(dir)+1:]
		delete(tree, filepath.Dir(name))
		switch {
		case info.Name() == ".git" && info.IsDir():
			return filepath.SkipDir
		case info.IsDir():
			tree[name] = Folder
		case info.Mode()&fs.ModeSymlink != 0:
			tree[name], err = os.Readlink(path)
			tree[name] = Link + tree[name]
		case info.Mode().IsRegular():
			var content []byte
			if content, err = os.ReadFile(path); info.Mode()&0o100 != 0 {
				tree[name] = Executable
			}
			tree[name] += string(content)
		}
		return err
	}))
	return tree
}

// WantTree fails the test unless dir holds exactly want.
func WantTree(t Reporter, dir string, want Tree) {
	t.Helper()
	Equal(t, ReadTree(t, dir), want)
}

// Equal fails the test unless got is want.
func Equal[T any](t Reporter, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("mismatch (-want +got):\n%s", diff)
	}
}
