package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"understudy/executor/internal/proxy"
	"understudy/executor/internal/search"
	"understudy/executor/internal/seccomp"
	"understudy/policy"
)

// Init does not return if this process was started as a container's first. A guest
// confines itself, serves its stdio, and exits when that closes; the kernel then ends the rest.
func Init() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) >= 2 && args[0] == RelayArg:
		err = runRelay(args[1:])
	case len(args) == 1 && args[0] == BeaconArg:
		err = runBeacon()
	case len(args) != 1 || !slices.Contains([]string{Arg, PodArg, ClearArg}, args[0]):
		return
	case os.Getpid() != 1: // commands end with kill(-1), which anywhere else would hit the user's processes
		err = errors.New("this command is internal: it runs only as a container's first process")
	case args[0] == ClearArg:
		err = empty(ClearDir)
	default:
		err = run(args[0] == PodArg)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(inPod bool) (err error) {
	// Its threads count against the container's limit. Two wait in the kernel, for the server and for renames, and Go is slow to relieve those.
	runtime.GOMAXPROCS(4)
	if err := confine(); err != nil {
		return err
	}
	in, out := io.ReadCloser(os.Stdin), io.WriteCloser(os.Stdout)
	if inPod {
		conn, err := awaitRelay()
		if err != nil {
			return err
		}
		in, out = conn, conn
	}
	session, err := connect(yamux.Server, in, out)
	if err != nil {
		return err
	}
	s := &server{session: session, stop: make(chan policy.Limit)}
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return nil //nolint:nilerr // the server hung up
		}
		go s.answer(stream)
	}
}

type server struct {
	session *yamux.Session
	stop    chan policy.Limit // has a receiver while a command runs
	names   nameServer
	dialled sync.Map // the connections that the server has opened, by request.Conn

	oneAtATime sync.Mutex
	config     Config
	starter    starter
	copy       copied
	lasting    atomic.Pointer[sideBySide] // nil in any other container
}

func (s *server) configure(c Config) (err error) {
	if s.config = c; c.Pids > 0 {
		reserveThreads()
	}
	if c.Umask != 0 {
		unix.Umask(int(c.Umask))
	}
	if c.TaskCap > 0 {
		err = capTasks(c.TaskCap)
	}
	if c.Lasting {
		s.lasting.Store(newSideBySide(s))
	}
	if c.Gateway {
		_, failed := relay(s.session, proxy.GatewayAddress, "")
		err = errors.Join(err, failed)
	}
	hosts, badHosts := policy.ParseHosts(c.Hosts)
	if !hosts.Empty() {
		_, failed := relay(s.session, ProxyHost+":"+ProxyPort, "")
		err = errors.Join(err, failed)
	}
	for _, address := range hosts.Local() {
		if _, failed := relay(s.session, address, address); !errors.Is(failed, unix.EADDRINUSE) { // listed under two names
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, badHosts, s.names.start(s.session, hosts))
}

func confine() error {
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

func (s *server) answer(stream io.ReadWriteCloser) {
	defer stream.Close()
	req, err := readMessage[request](stream)
	out := &replier{w: stream}
	var last reply
	if err == nil && req.Op == opDial {
		if err = s.serveDial(stream, req); err == nil {
			return
		}
	} else if err == nil {
		last, err = s.handle(req, stream, out)
	}
	if err != nil {
		last = reply{Err: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist)}
	}
	last.Done = true
	_ = out.send(last) // fails only once the server has gone
}

func (s *server) handle(req request, body io.Reader, out *replier) (last reply, err error) {
	if lasting := s.lasting.Load(); lasting != nil {
		if last, isOwn, err := lasting.handle(req, body, out); isOwn {
			return last, err
		}
	}
	if req.Op == opStop {
		select {
		case s.stop <- req.Stop:
		default: // the server asks again
		}
		return last, nil
	}
	if req.Op == opUsage {
		return reply{Bytes: usage(req.Paths)}, nil
	}
	s.oneAtATime.Lock()
	defer s.oneAtATime.Unlock()
	switch req.Op {
	case opReady:
		if req.Config.Renames {
			var failure error
			s.starter, failure = answerRenames()
			last.NoRenames = failure != nil
		}
		err = s.configure(req.Config)
	case opRun:
		if req.Gateway {
			gateway, err := relay(s.session, proxy.GatewayAddress, "")
			if err != nil {
				return last, err
			}
			defer gateway.Close()
		}
		kills := s.config.oomKills()
		s.names.tell(out)
		defer s.names.tell(nil)
		if last, err = s.runCommand(req, body, out); last.Code != 0 && s.config.oomKills() > kills {
			last.Limit = policy.LimitMemory
		}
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
	case opRemove:
		err = remove(req.Path)
	case opMove:
		err = move(req.Path, req.To)
	case opLoad, opFill:
		err = s.copy.take(req, body, out.stdout())
	case opWritten:
		err = s.copy.written(req.Path, out.stdout())
	case opPack:
		err = pack(req.Paths, out.stdout())
	case opSaveHome:
		err = saveHome(req.Path, req.Paths, req.Limit, out.stdout())
	case opLoadHome:
		err = loadHome(req.Path, req.Paths, body)
	default:
		err = fmt.Errorf("unknown operation %d", req.Op)
	}
	if req.Op != opRun {
		_, _ = io.Copy(io.Discard, body) // the server reads no reply until it has sent it all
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

func (f writerFunc) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, 1<<20) {
		if err := f(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
