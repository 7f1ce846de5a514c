package guest

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"understudy/internal/sys/pty"
	"understudy/policy"
)

// sideBySide runs the commands of a lasting container.
type sideBySide struct {
	*server

	starting sync.Mutex // held while a command starts, and while all are paused
	paused   []int      // nil unless they are

	mu      sync.Mutex
	running map[int]*running // by pid
}

// running is a command whose first process has not been reaped.
type running struct {
	out      *replier
	terminal *os.File // or nil
	limit    policy.Limit
	ended    chan unix.WaitStatus
}

// lastingPause is the time between two looks at the limits, in a container that is mostly idle.
const lastingPause = 250 * time.Millisecond

func newSideBySide(s *server) *sideBySide {
	l := &sideBySide{server: s, running: map[int]*running{}}
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	go func() {
		for range children {
			l.reap()
		}
	}()
	go func() {
		for range time.Tick(lastingPause) {
			l.enforce(s.config.exceeded())
		}
	}()
	return l
}

// handle reports false for a call that any guest answers alike.
func (l *sideBySide) handle(req request, body io.Reader, out *replier) (last reply, isOwn bool, err error) {
	switch req.Op {
	case opRun:
		last, err = l.run(req, body, out)
	case opStop:
		l.enforce(req.Stop)
	case opEnd:
		l.end(req.PID)
	case opResize:
		err = l.resize(req.PID, req.Terminal)
	case opHangUp:
		if conn, isOpen := l.dialled.Load(req.Conn); isOpen {
			err = conn.(io.Closer).Close()
		}
	case opPause:
		l.pause()
	case opResume:
		l.resume()
	default:
		return last, false, nil
	}
	return last, true, err
}

func (l *sideBySide) reap() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WALL|unix.WNOHANG, nil)
		switch command := l.running[pid]; {
		case pid <= 0:
			return
		case status.Stopped(): // it asked to be traced by its parent
			_ = unix.Kill(pid, unix.SIGKILL)
		case command != nil:
			delete(l.running, pid)
			command.ended <- status
			l.tellOfLookups()
		}
	}
}

// tellOfLookups has some command that runs report them. The caller holds the lock.
func (l *sideBySide) tellOfLookups() {
	var out *replier
	for _, command := range l.running {
		out = command.out
	}
	go l.names.tell(out) // the name server may be waiting for a slow reader
}

// enforce ends, for memory, the process that has the most, as the kernel would. For another limit it ends them all.
func (l *sideBySide) enforce(limit policy.Limit) {
	if limit == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	victim := process{pid: -1}
	if limit == policy.LimitMemory {
		victim = largestProcess()
	}
	for pid, command := range l.running {
		if victim.pid == -1 || victim.session == pid && command.terminal == nil || victim.pid == pid {
			command.limit = limit
		}
	}
	if victim.pid != 0 {
		_ = unix.Kill(victim.pid, unix.SIGKILL)
	}
}

// end kills a command and all that it started or, for pid 0, every process.
func (l *sideBySide) end(pid int) {
	for began := time.Now(); time.Since(began) < timeoutGrace/2; time.Sleep(time.Millisecond) {
		left := livingProcesses()
		if pid != 0 {
			left = left.startedBy(pid)
		}
		if len(left) == 0 {
			return
		}
		for _, p := range left {
			_ = unix.Kill(p.pid, unix.SIGKILL)
		}
	}
}

func (l *sideBySide) resize(pid int, size *pty.Size) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if command := l.running[pid]; command != nil && command.terminal != nil && size != nil {
		return pty.Resize(command.terminal, *size)
	}
	return nil
}

func (l *sideBySide) pause() {
	l.starting.Lock()
	l.paused = stopAll()
}

func (l *sideBySide) resume() {
	if paused := l.paused; paused != nil {
		l.paused = nil
		continueAll(paused)
		l.starting.Unlock()
	}
}

// run returns once the command's first process has ended, and what that printed has been sent.
func (l *sideBySide) run(req request, stdin io.Reader, out *replier) (last reply, err error) {
	stdio, err := newStdio(req.Terminal)
	if err != nil {
		return last, err
	}
	command := &running{out: out, terminal: stdio.terminal, ended: make(chan unix.WaitStatus, 1)}
	kills := l.config.oomKills()
	pid, err := l.start(req, stdio.theirs, command)
	finish := stdio.pump(stdin, out)
	defer finish()
	if failure, isOfFolder := errors.AsType[*os.PathError](err); isOfFolder && failure.Op == "chdir" {
		return last, err
	} else if err != nil {
		return notStarted(req.Argv[0], err, out.stderr()), nil
	}
	_ = out.send(reply{Started: pid}) // fails only once the server has gone
	var deadline <-chan time.Time
	if req.Timeout > 0 {
		deadline = time.After(req.Timeout)
	}
	var status unix.WaitStatus
	select {
	case status = <-command.ended:
	case <-deadline:
		l.end(pid)
		status, last.Limit = <-command.ended, policy.LimitTime
	}
	if last.Code, last.Signaled = exitCode(status), status.Signaled(); last.Code == 0 {
		return reply{}, nil
	}
	if l.config.oomKills() > kills && (req.Terminal == nil || last.Signaled) {
		last.Limit = policy.LimitMemory
	}
	last.Limit = cmp.Or(last.Limit, command.limit)
	return last, nil
}

func (l *sideBySide) start(req request, stdio [3]*os.File, command *running) (pid int, err error) {
	l.starting.Lock()
	defer l.starting.Unlock()
	if err := os.Chdir(req.Path); err != nil {
		return 0, err
	}
	expireGoTests(req.Env)
	l.mu.Lock() // so that it is not reaped before it is known
	defer l.mu.Unlock()
	if l.starter.do(func() { pid, err = start(req, stdio) }); err == nil {
		l.running[pid] = command
		l.tellOfLookups()
	}
	return pid, err
}
