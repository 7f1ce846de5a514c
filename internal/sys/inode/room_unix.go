//go:build unix

package inode

import "golang.org/x/sys/unix"

// Room returns the bytes that an ordinary user may still fill on a folder's disk, and its size. Both are zero if it does not say.
//
//nolint:unconvert // the fields' widths differ between systems
func Room(dir string) (free, total int64) {
	var st unix.Statfs_t
	_ = unix.Statfs(dir, &st)
	return int64(st.Bavail) * int64(st.Bsize), int64(st.Blocks) * int64(st.Bsize)
}
