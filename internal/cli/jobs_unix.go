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
	if signal.Ignored(syscall.SIGTSTP) {
		return
	}
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGTSTP)
	go func() {
		for range asked {
			app.WhileNothingIsHeld(suspend)
			if len(asked) > 0 { // it was pressed twice
				<-asked
			}
		}
	}()
}

func suspend() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-resumed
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
		if _, err := unix.Select(int(fd)+1, &readable, nil, nil, nil); err == unix.EINTR { //nolint:errorlint // it is bare
			continue
		}
		if owner, err := unix.IoctlGetInt(int(fd), unix.TIOCGPGRP); err != nil || int32(owner) == int32(unix.Getpgrp()) {
			return os.Stdin.Read(p)
		}
		time.Sleep(50 * time.Millisecond) // what was typed is for another program
	}
}
