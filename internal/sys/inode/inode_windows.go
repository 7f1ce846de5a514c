package inode

import (
	"io/fs"
	"syscall"
)

// Of takes the result of a Stat or Lstat. That has no file id, link count or
// change time here, so the times of creation and of the last write stand in.
func Of(info fs.FileInfo) Status {
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime
	return Status{Ino: uint64(created.Nanoseconds()), Links: 1, Changed: info.ModTime(), UID: -1, GID: -1, Bytes: info.Size()}
}
