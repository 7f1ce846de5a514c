package change

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"understudy/executor"
	"understudy/internal/state"
	"understudy/internal/sys/nolink"
)

// A tree that holds more descriptors than maxOpenFolders keeps just one for each so many levels. So no path is walked from its top again.
const (
	maxOpenFolders = 128
	levelsPerKept  = 32
)

// tree reaches the host's files by way of real folders only: a link swapped in
// for a folder leads nowhere, not even to elsewhere in the root.
type tree struct {
	roots   map[string]*os.Root
	folders map[[2]string]*os.Root // by root and path; nil where there is no real folder
}

func newTree() *tree {
	return &tree{roots: map[string]*os.Root{}, folders: map[[2]string]*os.Root{}}
}

func (t *tree) close() {
	t.forget()
	for _, root := range t.roots {
		_ = root.Close()
	}
}

func (t *tree) forget() { t.forgetIf(func(string, string) bool { return true }) }

// forgetBelow must follow the rename or the removal of a folder, for each of its names.
func (t *tree) forgetBelow(root, dir string) {
	below := dir + "/"
	t.forgetIf(func(otherRoot, other string) bool {
		return otherRoot != root || other == dir || strings.HasPrefix(other, below)
	})
}

func (t *tree) forgetIf(isDue func(root, dir string) bool) {
	for key, dir := range t.folders {
		if !isDue(key[0], key[1]) {
			continue
		}
		if delete(t.folders, key); dir != nil {
			_ = dir.Close()
		}
	}
}

// makeRoom keeps some of the folders on the way to dir.
func (t *tree) makeRoom(dir string) {
	t.forgetIf(func(_, other string) bool {
		return !strings.HasPrefix(dir, other) || strings.Count(other, "/")%levelsPerKept != levelsPerKept-1
	})
}

func (t *tree) root(root string) (*os.Root, error) {
	if t.roots[root] == nil {
		opened, err := os.OpenRoot(root)
		if err != nil {
			return nil, err
		}
		t.roots[root] = opened
	}
	return t.roots[root], nil
}

// folder returns a real folder, or nil. It stays open until the next call.
func (t *tree) folder(root, dir string) (*os.Root, error) {
	if dir == "." {
		return t.root(root)
	}
	key := [2]string{root, dir}
	if found, known := t.folders[key]; known {
		return found, nil
	}
	entry, err := t.look(root, dir)
	if err != nil {
		return nil, err
	}
	var opened *os.Root
	if entry.typ() == executor.Dir {
		if opened, err = nolink.Enter(entry.dir, entry.info.Name()); err != nil {
			return nil, err
		}
	}
	if len(t.folders) > maxOpenFolders {
		t.makeRoom(dir)
	}
	t.folders[key] = opened
	return opened, nil
}

// entry is a path on the host. It can be read until the tree's next call.
type entry struct {
	dir  *os.Root    // nil if its folder is missing
	info fs.FileInfo // nil if it is absent
}

func (t *tree) look(root, name string) (entry, error) {
	dir, err := t.folder(root, path.Dir(name))
	if dir == nil {
		return entry{}, err
	}
	info, err := dir.Lstat(path.Base(name))
	if errors.Is(err, fs.ErrNotExist) {
		return entry{dir: dir}, nil
	}
	return entry{dir: dir, info: info}, err
}

func (e entry) typ() executor.Type {
	if e.info == nil {
		return executor.Absent
	}
	return executor.TypeOf(e.info.Mode())
}

// state reads the entry, passing its content to save.
func (e entry) state(save func(io.Reader) (string, error)) (s executor.State, err error) {
	switch s.Type = e.typ(); s.Type {
	case executor.Dir:
		s.Mode = e.info.Mode().Perm()
	case executor.Symlink:
		target, err := e.dir.Readlink(e.info.Name())
		if err != nil {
			return s, err
		}
		s.Size = int64(len(target))
		s.Digest, err = save(strings.NewReader(target))
		return s, err
	case executor.File:
		f, err := e.dir.OpenFile(e.info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return s, err
		}
		defer f.Close()
		if info, err := f.Stat(); err != nil || !os.SameFile(info, e.info) {
			return s, fmt.Errorf("%s was replaced while it was read; try again", e.info.Name())
		}
		s.Mode, s.Size = e.info.Mode().Perm(), e.info.Size()
		s.Digest, err = save(f)
		return s, err
	}
	return s, nil
}

// unchanged reports whether the entry is still the one that info described.
func (e entry) unchanged(info fs.FileInfo) bool {
	if e.info == nil || info == nil {
		return e.info == nil && info == nil
	}
	return os.SameFile(e.info, info) && (info.IsDir() || e.info.Size() == info.Size() && e.info.ModTime().Equal(info.ModTime()))
}

// names lists a real folder.
func (t *tree) names(root, dir string) ([]string, error) {
	folder, err := t.folder(root, dir)
	if folder == nil {
		return nil, err
	}
	f, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// Drifted returns the paths at which the host no longer has what the ops expect.
func (ops Ops) Drifted() ([]string, error) {
	t := newTree()
	defer t.close()
	var paths []string
	for _, op := range ops {
		now, err := t.state(op.Root, op.Path)
		if err != nil {
			return nil, err
		}
		if !op.IsFolder() && !now.Same(op.Old) {
			paths = append(paths, op.Abs())
		}
	}
	return paths, nil
}

func (t *tree) state(root, name string) (executor.State, error) {
	e, err := t.look(root, name)
	if err != nil {
		return executor.State{}, err
	}
	return e.state(state.Digest)
}
