// Package shelf keeps folders that take long to make and serve many containers, for as long as they are used.
// Beside each lies a file that dates its last use, and that a container holds a lock on.
package shelf

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"understudy/internal/sys/inode"

	"github.com/gofrs/flock"
)

// Shelf is a private folder.
type Shelf string

const usedSuffix = ".used"

// Beside returns where a back end's shelf may be: beside its scratch folder, or else in a temporary one.
func Beside(scratchDir string) (shelves []Shelf) {
	for _, dir := range Candidates(filepath.Clean(scratchDir)+"-kept", "kept") {
		shelves = append(shelves, Shelf(dir))
	}
	return shelves
}

// Candidates returns a folder that is wanted, and the temporary ones that may serve in its place.
func Candidates(wanted, purpose string) []string {
	own := "understudy-" + purpose + "-" + strconv.Itoa(os.Geteuid())
	return []string{wanted, "/var/tmp/" + own, filepath.Join(os.TempDir(), own)}
}

// IsOwn reports whether it is a private folder of this user.
func (s Shelf) IsOwn() bool {
	info, err := os.Lstat(string(s))
	if err != nil || !info.IsDir() {
		return false
	}
	hasUIDs := os.Geteuid() >= 0
	return inode.Of(info).UID == os.Geteuid() && (!hasUIDs || info.Mode()&0o077 == 0)
}

// Key returns a name that differs wherever its parts do.
func Key(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Path returns that of a folder on the shelf.
func (s Shelf) Path(name string) string { return filepath.Join(string(s), name) }

// Touch notes a use of a folder, and reports whether it is there.
func Touch(dir string) bool {
	if os.Chtimes(dir+usedSuffix, time.Time{}, time.Now()) != nil {
		return false
	}
	_, err := os.Lstat(dir)
	return err == nil
}

// LastUse returns the time of the last Touch.
func LastUse(dir string) time.Time {
	info, err := os.Stat(dir + usedSuffix)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Make returns the folder of that name, which fill writes unless it is there. No one ever finds half of it.
func (s Shelf) Make(name string, fill func(dir string) error) (string, error) {
	dir := s.Path(name)
	if Touch(dir) {
		return dir, nil
	}
	if err := os.WriteFile(dir+usedSuffix, nil, 0o600); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(string(s), name+".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !Touch(dir) { // or else another process has made the same
		return "", err
	}
	return dir, nil
}

// Lock returns a folder for one caller at a time to work in.
func (s Shelf) Lock(ctx context.Context, name string) (dir string, unlock func(), err error) {
	dir = s.Path(name)
	lock := flock.New(dir + usedSuffix)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	Touch(dir)
	return dir, func() { _ = lock.Close() }, nil
}

// Hold keeps folders from being collected, until release or the end of the process.
func Hold(dirs []string) (release func(), err error) {
	var locks []*flock.Flock
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	for _, dir := range dirs {
		locks = append(locks, flock.New(dir+usedSuffix))
		if err := locks[len(locks)-1].RLock(); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

// Collect removes the folders whose names start with prefix, and that no one holds or has used for so long.
func (s Shelf) Collect(prefix string, idle time.Duration) {
	s.Drop(prefix, func(name string) bool { return time.Since(LastUse(s.Path(name))) >= idle })
}

// Drop removes the folders whose names start with prefix and are unwanted, and that no one holds.
func (s Shelf) Drop(prefix string, unwanted func(name string) bool) {
	entries, _ := os.ReadDir(string(s))
	for _, e := range entries {
		name, isMark := strings.CutSuffix(e.Name(), usedSuffix)
		if !isMark || !strings.HasPrefix(name, prefix) || !unwanted(name) {
			continue
		}
		lock := flock.New(s.Path(e.Name()))
		if free, _ := lock.TryLock(); free {
			s.remove(name, entries)
			_ = lock.Close()
		}
	}
}

// remove leaves what it cannot remove to the next collection.
func (s Shelf) remove(name string, all []os.DirEntry) {
	doomed := s.Path(name + ".partial-old")
	_ = os.Rename(s.Path(name), doomed) // first, so that no half of it is found
	err := os.RemoveAll(doomed)
	for _, e := range all {
		if strings.HasPrefix(e.Name(), name+".partial-") {
			err = errors.Join(err, os.RemoveAll(s.Path(e.Name())))
		}
	}
	if err == nil {
		_ = os.Remove(s.Path(name + usedSuffix))
	}
}

// Share gives a file that never changes a second name or, where it cannot have one, a copy.
func Share(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return WriteWhole(to, info.Mode().Perm()|0o444, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// Link is Share for a file or a link, whose time it keeps.
func Link(from, to string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if os.Link(from, to) == nil {
		return nil
	}
	return errors.Join(Share(from, to), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// WriteWhole makes a file that has its name only once it is complete.
func WriteWhole(path string, mode os.FileMode, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), "tmp_")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	err = fill(f)
	if err := errors.Join(err, f.Chmod(mode), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
