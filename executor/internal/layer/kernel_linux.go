package layer

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// makeWhiteout makes device 0:0, which anyone may.
func makeWhiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }

func isOpaque(dir *os.File) (opaque bool, err error) {
	for _, prefix := range []string{"user.overlay.", "trusted.overlay."} {
		if _, err := unix.Fgetxattr(int(dir.Fd()), prefix+"redirect", nil); err == nil {
			return false, errors.New("the overlay recorded a renamed folder, though redirect_dir is off")
		}
		var value [2]byte
		n, err := unix.Fgetxattr(int(dir.Fd()), prefix+"opaque", value[:])
		if err != nil && !errors.Is(err, unix.ENODATA) {
			return false, fmt.Errorf("read the overlay's marks: %w", err)
		}
		opaque = opaque || n == 1 && value[0] == 'y'
	}
	return opaque, nil
}

func clearOpaque(dir *os.File) error {
	if err := unix.Fremovexattr(int(dir.Fd()), "user.overlay.opaque"); !errors.Is(err, unix.ENODATA) {
		return err
	}
	return nil
}

func syncFileSystem(f *os.File) error { return unix.Syncfs(int(f.Fd())) }
