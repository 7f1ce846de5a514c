package guest

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// lift remakes a folder in an overlay's upper layer alone, where it can be renamed. If that fails, it is left as it was.
func lift(path string) error {
	if !isFolder(path) {
		return nil
	}
	spare := filepath.Dir(path) + "/.understudy-" + rand.Text()[:12]
	if err := moveInto(path, spare); err != nil {
		_ = moveInto(spare, path) // what is in the upper layer can always be moved
		return err
	}
	return unix.Rename(spare, path)
}

// moveInto moves what a folder holds into another, which it makes if need be, and removes the first.
func moveInto(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := errors.Join(allow(from, 0o700), allow(to, 0o700)); err != nil {
		return err
	}
	defer func() {
		for _, dir := range []string{from, to} { // the first is there still only after a failure
			_ = os.Chmod(dir, info.Mode())
			_ = os.Chtimes(dir, time.Time{}, info.ModTime())
		}
	}()
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		source, target := from+"/"+e.Name(), to+"/"+e.Name()
		if err = unix.Rename(source, target); err != nil && e.IsDir() {
			err = moveInto(source, target)
		}
		if err != nil {
			return err
		}
	}
	return unix.Rmdir(from)
}
