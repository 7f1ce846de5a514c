package inode

import "golang.org/x/sys/windows"

// Room returns the bytes that this user may still fill on a folder's disk, and its size. Both are zero if it does not say.
func Room(dir string) (free, total int64) {
	var available, size uint64
	if name, err := windows.UTF16PtrFromString(dir); err == nil {
		_ = windows.GetDiskFreeSpaceEx(name, &available, &size, nil)
	}
	return int64(available), int64(size)
}
