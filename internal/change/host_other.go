//go:build !linux

package change

import (
	"math"
	"os"
)

// Only Linux syncs a whole file system, so each file is synced by itself.
const syncEachUpTo = math.MaxInt

// Windows cannot sync a folder, so a failure says nothing.
func syncFolder(dir *os.File) error {
	_ = dir.Sync()
	return nil
}

var syncFileSystem = syncFolder

func renameAcross(root *os.Root, _ *os.File, from string, _ *os.File, to string) error {
	return root.Rename(from, to)
}

func syncFile(f *os.File) error { return f.Sync() }

// mayWriteIn knows only of a folder that its owner has made read-only. Any other refusal comes with the first write.
func mayWriteIn(dir string) bool {
	info, err := os.Stat(dir)
	return err != nil || info.Mode()&ownerWrites != 0 || os.Geteuid() <= 0
}
