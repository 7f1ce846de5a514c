package gitrepo

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/nolink"
)

// MaxTextBytes bounds git's text files, such as a config or a .gitignore.
const MaxTextBytes = 4 << 20

// ReadFile reads one of git's text files. A project chooses what lies at
// such a path, so it refuses anything but a regular file of a sane size.
func ReadFile(path string) ([]byte, error) { return ReadFileIn(filepath.Dir(path), path) }

// ReadFileIn is ReadFile for a path below top, with no link on the way.
func ReadFileIn(top, path string) ([]byte, error) { return readRegular(top, path, MaxTextBytes) }

// ErrNotRegular is the error for a link, a folder, a pipe or a device.
var ErrNotRegular = errors.New("not a regular file")

func readRegular(top, path string, limit int64) ([]byte, error) {
	f, err := OpenIn(top, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, bounded.TooLarge(path, limit)
	}
	content, err := io.ReadAll(bounded.Reader(f, path, limit))
	if err != nil {
		return nil, err
	}
	return content, nil
}

// OpenIn opens a regular file below top, with no link on the way.
func OpenIn(top, path string) (*os.File, error) {
	root, err := nolink.Open(top, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := filepath.Base(path)
	seen, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	notRegular := &os.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	if !seen.Mode().IsRegular() {
		return nil, notRegular
	}
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := f.Stat(); err != nil || !os.SameFile(seen, opened) {
		return nil, errors.Join(errors.New(path+" was replaced while it was opened"), f.Close())
	}
	return f, nil
}
