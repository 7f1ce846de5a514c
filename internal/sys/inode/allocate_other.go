//go:build !linux

package inode

import "os"

// Allocate makes a private file take up so many bytes of its disk.
func Allocate(path string, size int64) error { return os.WriteFile(path, make([]byte, size), 0o600) }
