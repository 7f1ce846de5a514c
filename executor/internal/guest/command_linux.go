package guest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"understudy/policy"
)

// runCommand returns once the command and all that it started are dead.
func (s *server) runCommand(req request, stdin io.Reader, out *replier) (reply, error) {
	if err := os.Chdir(req.Path); err != nil {
		return reply{}, err
	}
	expireGoTests(req.Env)
	pipes, err := newStdio(nil)
	if err != nil {
		return reply{}, err
	}
	ours := pipes.ours
	defer closeAll(ours[:])
	var pid int
	s.starter.do(func() { pid, err = start(req, pipes.theirs) })
	closeAll(pipes.theirs[:])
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
	return s.wait(pid, req.Timeout), nil
}

func start(req request, stdio [3]*os.File) (pid int, err error) {
	req.Env = activate(req.Env, req.Paths)
	_ = os.Setenv("PATH", variable(req.Env, "PATH")) // for LookPath; the value came from an environment
	program, err := exec.LookPath(req.Argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, errors.Unwrap(err)
	}
	return syscall.ForkExec(program, req.Argv, &syscall.ProcAttr{
		Env:   append(req.Env, "PWD="+req.Path),
		Files: []uintptr{stdio[0].Fd(), stdio[1].Fd(), stdio[2].Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: req.Terminal != nil},
	})
}

func notStarted(program string, err error, stderr io.Writer) reply {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(stderr, "%s: not found in the container\n", program)
		return reply{Code: 127}
	}
	fmt.Fprintf(stderr, "%s: %v\n", program, err)
	return reply{Code: 126}
}

func exitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func killAll() { _ = unix.Kill(-1, unix.SIGKILL) }

// wait reaps every process, orphans included, and reports how pid ended.
func (s *server) wait(pid int, timeout time.Duration) (last reply) {
	done, passed := make(chan struct{}), make(chan policy.Limit)
	go func() {
		limit := s.config.watch(timeout, s.stop, done)
		if limit != "" {
			killAll()
		}
		passed <- limit
	}()
	for {
		var status unix.WaitStatus
		reaped, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return last
		}
		if reaped != pid {
			continue
		}
		if status.Stopped() { // it asked to be traced by its parent
			killAll()
			continue
		}
		last.Code = exitCode(status)
		close(done)
		if limit := <-passed; last.Code != 0 {
			last.Limit = cmp.Or(limit, s.config.exceeded()) // it may have given up on a fork that was refused
		}
		pid = 0
		killAll()
	}
}
