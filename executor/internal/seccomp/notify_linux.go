package seccomp

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Listener is told of some system calls, and answers them or lets them go on.
type Listener struct {
	fd    uintptr
	names map[int32]string
}

// Listen has the named calls of this thread, and of all that it starts, wait for the listener. The thread must be locked.
// It fails under gVisor, and where an outer process already listens, as under WSL2.
func Listen(calls ...string) (*Listener, error) {
	table, err := nativeCalls()
	if err != nil {
		return nil, err
	}
	l := &Listener{names: map[int32]string{}}
	program := []bpf.Instruction{bpf.LoadAbsolute{Off: numberOffset, Size: 4}} // the first filter refuses other ABIs
	for _, name := range calls {
		if number, known := table.SyscallNames[name]; known {
			l.names[int32(number)] = name
			program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(number), SkipFalse: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF})
		}
	}
	program = append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})
	// With the second flag, a signal cannot interrupt a call that is being answered. It came with Linux 5.19.
	l.fd, err = load(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		l.fd, err = load(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return nil, fmt.Errorf("listen for system calls: %w", err)
	}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // faster, from Linux 6.6
	return l, nil
}

// Call is one that waits.
type Call struct {
	Name string
	PID  int // of its thread
	Args [6]uint64

	id uint64
}

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id           uint64
	pid, flags   uint32
	number       int32
	architecture uint32
	instruction  uint64
	args         [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// Next waits for a call.
func (l *Listener) Next() (Call, error) {
	for {
		var n notification
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno {
		case 0:
			return Call{Name: l.names[n.number], PID: int(n.pid), Args: n.args, id: n.id}, nil
		case unix.EINTR, unix.ENOENT: // its caller has gone
		default:
			return Call{}, errno
		}
	}
}

// Continue has the kernel make the call.
func (l *Listener) Continue(c Call) {
	l.send(response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})
}

// Answer ends the call with an error, or with success if that is 0.
func (l *Listener) Answer(c Call, errno unix.Errno) { l.send(response{id: c.id, errno: -int32(errno)}) }

func (l *Listener) send(r response) {
	for errno := unix.EINTR; errno == unix.EINTR; { // any other failure is that its caller has gone
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, l.fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}
