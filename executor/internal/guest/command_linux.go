package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"understudy/executor"
)

// runCommand returns once the command and all that it started are dead.
func runCommand(req request, stdin io.Reader, out *replier) (executor.Exit, error) {
	if err := os.Chdir(req.Path); err != nil {
		return executor.Exit{}, err
	}
	var ours, theirs [3]*os.File
	for fd := range ours {
		r, w, err := os.Pipe()
		if err != nil {
			return executor.Exit{}, err
		}
		defer r.Close()
		defer w.Close()
		if ours[fd], theirs[fd] = r, w; fd == 0 {
			ours[fd], theirs[fd] = w, r
		}
	}
	pid, err := start(req, theirs)
	for _, f := range theirs {
		_ = f.Close()
	}
	if err != nil {
		return notStarted(req.Argv[0], err, out.stderr()), nil
	}

	go func() {
		_, _ = io.Copy(ours[0], stdin)
		_ = ours[0].Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(out.stdout(), ours[1]) })
	copying.Go(func() { _, _ = io.Copy(out.stderr(), ours[2]) })
	defer copying.Wait()
	return wait(pid, req.Timeout), nil
}

func start(req request, stdio [3]*os.File) (pid int, err error) {
	for _, item := range req.Env {
		if path, ok := strings.CutPrefix(item, "PATH="); ok {
			_ = os.Setenv("PATH", path) // for LookPath; the value came from an environment
		}
	}
	program, err := exec.LookPath(req.Argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, errors.Unwrap(err)
	}
	return syscall.ForkExec(program, req.Argv, &syscall.ProcAttr{
		Env:   append(req.Env, "PWD="+req.Path),
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

func notStarted(program string, err error, stderr io.Writer) executor.Exit {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(stderr, "%s: not found in the container\n", program)
		return executor.Exit{Code: 127}
	}
	fmt.Fprintf(stderr, "%s: %v\n", program, err)
	return executor.Exit{Code: 126}
}

// wait reaps every process, orphans included, and reports how pid ended.
func wait(pid int, timeout time.Duration) (exit executor.Exit) {
	killAll := func() { _ = unix.Kill(-1, unix.SIGKILL) }
	stopTimer := func() (fired bool) { return false }
	if timeout > 0 {
		killed := make(chan struct{})
		timer := time.AfterFunc(timeout, func() { killAll(); close(killed) })
		stopTimer = func() bool {
			if timer.Stop() {
				return false
			}
			<-killed
			return true
		}
	}
	for {
		var status unix.WaitStatus
		reaped, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return exit
		}
		if reaped != pid {
			continue
		}
		if status.Stopped() { // it asked to be traced by its parent
			killAll()
			continue
		}
		if exit.Code = status.ExitStatus(); status.Signaled() {
			exit.Code = 128 + int(status.Signal())
		}
		exit.TimedOut = stopTimer() && status.Signaled()
		pid = 0
		killAll()
	}
}
