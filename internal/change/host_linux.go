package change

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// syncEachUpTo is the number of steps past which one sync of the file system is cheaper.
const syncEachUpTo = 32

func syncFolder(dir *os.File) error     { return dir.Sync() }
func syncFileSystem(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }

// inheritOwner gives a new entry the owner of the one that it replaces, or else of its folder.
func inheritOwner(dir *os.Root, name string, replaces fs.FileInfo) (err error) {
	if replaces == nil {
		if os.Geteuid() != 0 {
			return nil
		}
		if replaces, err = dir.Stat("."); err != nil {
			return err
		}
	}
	if st := replaces.Sys().(*syscall.Stat_t); int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
		_ = dir.Lchown(name, int(st.Uid), int(st.Gid)) // as for an editor, it is enough that the file is written
	}
	return nil
}
