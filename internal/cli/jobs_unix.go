//go:build unix

package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"understudy/internal/app"
)

// suspendBetweenWrites has Ctrl-Z wait for the end of a commit, or of anything else that other processes would wait for.
func suspendBetweenWrites() {
	session, _ := unix.Getsid(0)
	isOrphan := session == unix.Getpgrp() || os.Getpid() == 1 // no shell could resume it, so the kernel ignores Ctrl-Z
	if isOrphan || signal.Ignored(syscall.SIGTSTP) {
		return
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for asked := range signals {
			if asked == syscall.SIGTSTP {
				app.WhileNothingIsHeld(func() { suspend(signals) })
			}
		}
	}()
}

// suspend does nothing if the job has been resumed since Ctrl-Z.
func suspend(signals <-chan os.Signal) {
	var latest os.Signal
	for len(signals) > 0 {
		latest = <-signals
	}
	if latest == syscall.SIGCONT || syscall.Kill(os.Getpid(), syscall.SIGSTOP) != nil {
		return
	}
	for latest != syscall.SIGCONT {
		latest = <-signals
	}
}

// commandInput returns what a contained command reads. That may never ask for it, so a terminal is read only from the foreground.
func commandInput() io.Reader {
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		return foreground(fd)
	}
	return os.Stdin
}

// foreground is a terminal, which would suspend a reader in the background.
type foreground int

func (fd foreground) Read(p []byte) (int, error) {
	for {
		var readable unix.FdSet // not poll, which takes no terminal on macOS
		readable.Set(int(fd))
		if _, err := unix.Select(int(fd)+1, &readable, nil, nil, nil); err == unix.EINTR {
			continue
		}
		if owner, err := unix.IoctlGetInt(int(fd), unix.TIOCGPGRP); err != nil || int32(owner) == int32(unix.Getpgrp()) {
			return os.Stdin.Read(p)
		}
		time.Sleep(50 * time.Millisecond) // what was typed is for another program
	}
}
