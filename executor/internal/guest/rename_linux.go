package guest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"understudy/executor/internal/seccomp"
)

// starter runs functions on the one thread that commands are started from.
type starter chan func()

func (s starter) do(f func()) {
	if s == nil {
		f()
		return
	}
	done := make(chan struct{})
	s <- func() {
		defer close(done)
		f()
	}
	<-done
}

// answerRenames lets commands rename a folder of a lower layer, which an overlay refuses with EXDEV.
// It catches the system call, so that it does not matter how a program is linked.
func answerRenames() (starter, error) {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); bytes.ContainsAny(scope, "23") {
		return nil, errors.New("no process may read another's memory")
	}
	s, failed := make(starter), make(chan error)
	go func() {
		runtime.LockOSThread() // for good, since it has the filter
		listener, err := seccomp.Listen("rename", "renameat", "renameat2")
		if failed <- err; err != nil {
			return
		}
		go serveRenames(listener)
		for f := range s {
			f()
		}
	}()
	if err := <-failed; err != nil {
		return nil, err
	}
	return s, nil
}

func serveRenames(listener *seccomp.Listener) {
	for {
		call, err := listener.Next()
		if err != nil {
			return
		}
		if r, isOfFolder := renameOf(call); !isOfFolder {
			listener.Continue(call)
		} else if errno, isAnswer := r.do(); isAnswer {
			listener.Answer(call, errno)
		} else {
			listener.Continue(call)
		}
	}
}

// renaming is a call's arguments, with paths that mean the same to the guest.
type renaming struct {
	from, to string
	flags    uint
}

func renameOf(call seccomp.Call) (r renaming, isOfFolder bool) {
	args := call.Args
	if cwd := int64(unix.AT_FDCWD); call.Name == "rename" {
		args = [6]uint64{uint64(cwd), args[0], uint64(cwd), args[1]}
	} else if call.Name == "renameat2" {
		r.flags = uint(args[4])
	}
	r.from = pathIn(call.PID, int32(args[0]), args[1])
	if !isFolder(r.from) && r.flags&unix.RENAME_EXCHANGE == 0 {
		return r, false
	}
	r.to = pathIn(call.PID, int32(args[2]), args[3])
	return r, r.from != "" && r.to != ""
}

// pathIn reads a path from a process's memory. It gives "" for one that the guest cannot follow.
func pathIn(pid int, dirFD int32, address uint64) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid)) // Docker's filter may refuse process_vm_readv
	if err != nil {
		return ""
	}
	defer memory.Close()
	buffer := make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(buffer, int64(address)) // it stops at a page that is not there
	name, _, isWhole := bytes.Cut(buffer[:n], []byte{0})
	switch path := string(name); {
	case !isWhole || path == "":
		return ""
	case strings.HasPrefix(path, "/proc/self/"):
		return fmt.Sprintf("/proc/%d/%s", pid, strings.TrimPrefix(path, "/proc/self/"))
	case strings.HasPrefix(path, "/proc/"), strings.HasPrefix(path, "/dev/"):
		return ""
	case strings.HasPrefix(path, "/"):
		return path
	case dirFD == unix.AT_FDCWD:
		return fmt.Sprintf("/proc/%d/cwd/%s", pid, path)
	default:
		return fmt.Sprintf("/proc/%d/fd/%d/%s", pid, dirFD, path)
	}
}

func isFolder(path string) bool {
	info, err := os.Lstat(strings.TrimRight(path, "/"))
	return err == nil && info.IsDir()
}

// do renames as the caller would, with the same rights. If it fails for a cause that is not the overlay's, the kernel is to answer.
func (r renaming) do() (errno unix.Errno, isAnswer bool) {
	from, fromErr := holdEntry(r.from)
	defer from.close()
	to, toErr := holdEntry(r.to)
	defer to.close()
	if fromErr != nil || toErr != nil {
		return 0, false
	}
	rename := func() error { return unix.Renameat2(from.dir, from.name, to.dir, to.name, r.flags) }
	err := rename()
	if !errors.Is(err, unix.EXDEV) || from.mount() != to.mount() {
		return 0, err == nil
	}
	if r.flags&unix.RENAME_EXCHANGE != 0 {
		err = cmp.Or(lift(from.path()), lift(to.path()))
	} else {
		err = lift(from.path())
	}
	if err == nil {
		err = rename()
	}
	errno, isErrno := errors.AsType[unix.Errno](err)
	return errno, err == nil || isErrno
}

// entry is a name in an open folder, which stays the same whatever is moved on the way to it.
type entry struct {
	dir  int
	name string
}

func holdEntry(path string) (e entry, err error) {
	path = strings.TrimRight(path, "/")
	slash := strings.LastIndexByte(path, '/')
	e.name = path[slash+1:]
	e.dir, err = unix.Open(path[:slash+1], unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return e, err
}

func (e entry) close()       { _ = unix.Close(e.dir) }
func (e entry) path() string { return fmt.Sprintf("/proc/self/fd/%d/%s", e.dir, e.name) }

func (e entry) mount() uint64 {
	var st unix.Statx_t
	_ = unix.Statx(e.dir, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &st)
	return st.Mnt_id
}
