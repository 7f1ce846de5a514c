//go:build !linux

package layer

import (
	"errors"
	"os"
)

// Only Linux has overlays.

func makeWhiteout(string) error       { return errors.ErrUnsupported }
func isOpaque(*os.File) (bool, error) { return false, errors.ErrUnsupported }
func clearOpaque(*os.File) error      { return errors.ErrUnsupported }
func syncFileSystem(f *os.File) error { return f.Sync() }
