package layer

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"understudy/internal/text"
	"understudy/policy"
)

// Tree is a root as it was when a container started.
type Tree struct {
	Root string
	Mask Mask
	// Unwatched says why a secret that is made in it later could go unnoticed, if one could.
	Unwatched error

	top      *folder
	scope    *policy.Scope
	programs bool
	aliases  []alias
	secrets  map[fileID]bool // the hidden files, by whatever name
	gitDirs  []string
	pinned   *os.File
	frozen   string // a copy that is read in place of Root, or ""

	sharedBytes int64
}

// Source returns the folder that has the tree's files.
func (t *Tree) Source() string { return cmp.Or(t.frozen, t.Root) }

// sourceOf returns where a path of the tree is read.
func (t *Tree) sourceOf(path string) string { return policy.Rebase(path, t.Root, t.Source()) }

// find returns the folder at a path, or nil.
func (t *Tree) find(path string) *folder {
	if !policy.Within(t.Root, path) {
		return nil
	}
	f := t.top
	for name := range strings.FieldsFuncSeq(path[len(t.Root):], func(r rune) bool { return r == os.PathSeparator }) {
		f = f.sub(name)
	}
	return f
}

// Pin lets the tree be found after its folder, or one above it, is renamed. Unpin must follow.
func (t *Tree) Pin() { t.pinned, _ = os.Open(t.Root) } // or else it is looked for where it was

// Unpin undoes Pin.
func (t *Tree) Unpin() { _ = t.pinned.Close() }

// where returns the path that the root has now.
func (t *Tree) where() string {
	if t.pinned == nil {
		return t.Root
	}
	path, err := pathOf(t.pinned)
	if err != nil || path == t.Root {
		return t.Root
	}
	there, thereErr := os.Lstat(path)
	pinned, pinnedErr := t.pinned.Stat()
	if thereErr != nil || pinnedErr != nil || !os.SameFile(there, pinned) { // it was deleted
		return t.Root
	}
	return path
}

// pathOf returns the path that an open file has now. Another goroutine may close the file meanwhile.
func pathOf(f *os.File) (path string, err error) {
	conn, err := f.SyscallConn()
	if err != nil {
		return "", err
	}
	closed := conn.Control(func(fd uintptr) { path, err = os.Readlink("/proc/self/fd/" + strconv.Itoa(int(fd))) })
	return path, errors.Join(closed, err)
}

// isOutOfReach reports an entry that is gone, or that the server may not open.
func isOutOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// Warnings says where the mask makes the tree look different than one would expect.
func (t *Tree) Warnings() []string {
	if len(t.Mask.unreadable) == 0 {
		return nil
	}
	return []string{"hidden from the container, since they could not be checked for secrets: " + t.some(t.Mask.unreadable)}
}

const maxExamples = 3

func (t *Tree) some(paths []string) string {
	var names []string
	for _, path := range paths {
		names = append(names, text.Shorten(strings.TrimPrefix(path, t.Root+sep), 300))
	}
	return text.Some(names, maxExamples)
}
