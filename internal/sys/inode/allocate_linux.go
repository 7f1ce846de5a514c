package inode

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Allocate makes a private file take up so many bytes of its disk.
func Allocate(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(f.Fd()), 0, 0, size), f.Close())
}
