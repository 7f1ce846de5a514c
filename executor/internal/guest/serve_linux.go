package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"understudy/executor/internal/seccomp"
	"understudy/internal/search"
)

// Main confines this process, serves its stdio, and exits when that closes.
// The kernel then ends the rest of the container.
func Main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run() error {
	if err := confine(); err != nil {
		return err
	}
	session, err := connect(yamux.Server, os.Stdin, os.Stdout)
	if err != nil {
		return err
	}
	var oneAtATime sync.Mutex
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return nil //nolint:nilerr // the server hung up
		}
		go func() {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			answer(stream)
		}()
	}
}

func confine() error {
	// Commands end with kill(-1), which anywhere else would hit the user's processes.
	if os.Getpid() != 1 {
		return errors.New("this command is internal: it runs only as a container's first process")
	}
	var caps [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0]); err != nil {
		return fmt.Errorf("read capabilities: %w", err)
	}
	if caps != [2]unix.CapUserData{} {
		return errors.New("the runtime left this container with capabilities")
	}
	// Commands share the guest's user. This keeps them from its memory and pipes.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("turn dumps off: %w", err)
	}
	// The signals on which Go would exit are caught, not ignored: commands would inherit that.
	signal.Notify(make(chan os.Signal, 1),
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT,
		unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS)
	return seccomp.Install()
}

func answer(stream io.ReadWriteCloser) {
	defer stream.Close()
	req, err := readMessage[request](stream)
	out := &replier{w: stream}
	var last reply
	if err == nil {
		last, err = handle(req, stream, out)
	}
	if err != nil {
		last = reply{Err: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
	}
	last.Done = true
	_ = out.send(last) // fails only once the server has gone
}

func handle(req request, body io.Reader, out *replier) (last reply, err error) {
	switch req.Op {
	case opReady:
	case opRun:
		last.Exit, err = runCommand(req, body, out)
	case opStat:
		last.Info, err = stat(req.Path)
	case opReadDir:
		last.Entries, err = readDir(req.Path)
	case opReadFile:
		err = readFile(req.Path, req.Limit, out.stdout())
	case opSearch:
		last.Found, err = search.Run(context.Background(), *req.Query)
	case opPut:
		err = put(req.Path, req.Type, req.Mode, body)
		_, _ = io.Copy(io.Discard, body) // the server reads no reply until it has sent it all
	case opRemove:
		err = remove(req.Path)
	case opMove:
		err = move(req.Path, req.To)
	default:
		err = fmt.Errorf("unknown operation %d", req.Op)
	}
	return last, err
}

// replier sends whole replies from several goroutines.
type replier struct {
	mu sync.Mutex
	w  io.Writer
}

func (r *replier) send(m reply) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return writeMessage(r.w, m)
}

func (r *replier) stdout() io.Writer {
	return writerFunc(func(p []byte) error { return r.send(reply{Stdout: p}) })
}

func (r *replier) stderr() io.Writer {
	return writerFunc(func(p []byte) error { return r.send(reply{Stderr: p}) })
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }
