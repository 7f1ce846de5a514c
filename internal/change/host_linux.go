package change

import (
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// syncEachUpTo is the number of steps past which one sync of the file system is cheaper.
const syncEachUpTo = 32

func syncFile(f *os.File) error         { return f.Sync() }
func syncFolder(dir *os.File) error     { return dir.Sync() }
func syncFileSystem(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }

// renameAcross renames between two open folders of a root, whose paths it need not walk.
func renameAcross(_ *os.Root, fromDir *os.File, from string, toDir *os.File, to string) error {
	return os.NewSyscallError("rename", unix.Renameat(int(fromDir.Fd()), path.Base(from), int(toDir.Fd()), path.Base(to)))
}

func mayWriteIn(dir string) bool {
	return unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK|unix.X_OK, unix.AT_EACCESS) == nil
}
