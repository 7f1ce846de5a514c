package core

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Umask is the server's own, which commands inherit.
var Umask = func() uint32 {
	mask := unix.Umask(0)
	unix.Umask(mask)
	return uint32(mask)
}()

func canHoldLayers(dir string) error {
	var fs unix.Statfs_t
	switch err := unix.Statfs(dir, &fs); {
	case err != nil:
		return err
	case fs.Flags&unix.ST_NOEXEC != 0:
		return errors.New("it is mounted noexec")
	case fs.Type == unix.OVERLAYFS_SUPER_MAGIC || fs.Type == unix.NFS_SUPER_MAGIC || fs.Type == unix.ECRYPTFS_SUPER_MAGIC:
		return errors.New("its file system cannot hold an overlay's upper layer")
	}
	return nil
}
