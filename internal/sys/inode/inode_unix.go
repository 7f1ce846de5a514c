//go:build unix

package inode

import (
	"io/fs"
	"syscall"
	"time"
)

// Of takes the result of a Stat or Lstat.
//
//nolint:unconvert // the fields' widths differ between systems
func Of(info fs.FileInfo) Status {
	st := info.Sys().(*syscall.Stat_t)
	return Status{
		Dev: uint64(st.Dev), Ino: st.Ino, Links: uint64(st.Nlink), Changed: time.Unix(changed(st).Unix()),
		UID: int(st.Uid), GID: int(st.Gid), Rdev: uint64(st.Rdev), Bytes: st.Blocks * 512,
	}
}
