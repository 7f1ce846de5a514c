package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"understudy/executor"
	"understudy/executor/internal/proxy"
	"understudy/internal/text"
	"understudy/policy"
)

const (
	fileTimeout  = 2 * time.Minute  // for any call but Run
	timeoutGrace = 10 * time.Second // for the guest to enforce a command's timeout itself
)

// Client calls a guest, and trusts nothing that it says.
type Client struct {
	session    *yamux.Session
	gate       *gate
	env        []string
	proxy      *proxy.Proxy
	serveProxy func()
	lingers    bool
	noRenames  bool
	explain    func(error) error
	ended      atomic.Bool // a command was cut short
	lasting    bool
	pausing    sync.Mutex
}

// Options is what holds for all of a container's commands.
type Options struct {
	Env   []string
	Hosts policy.Hosts
	Guest Config // less what follows from Hosts
	// Lingers keeps the guest alive when a call is cancelled, since only it can say what was written.
	Lingers                   bool
	Renames, Lasting, Gateway bool // as in Config
	// Explain, if set, may add the cause to the loss of a guest.
	Explain func(error) error
}

// Dial waits until the guest behind r and w is ready.
func Dial(ctx context.Context, r io.ReadCloser, w io.WriteCloser, opts Options) (*Client, error) {
	gate := &gate{ReadCloser: r}
	session, err := connect(yamux.Client, gate, w)
	if err != nil {
		return nil, err
	}
	c := &Client{session: session, gate: gate, env: opts.Env, proxy: proxy.New(opts.Hosts), explain: opts.Explain}
	c.serveProxy = sync.OnceFunc(func() { go c.proxy.Serve(session) })
	if !opts.Hosts.Empty() {
		opts.Guest.Hosts = opts.Hosts.Entries()
		c.serveProxy()
	}
	opts.Guest.Renames, opts.Guest.Lasting, opts.Guest.Gateway = opts.Renames, opts.Lasting, opts.Gateway
	ready, err := c.file(ctx, request{Op: opReady, Config: opts.Guest}, nil, nil)
	if err != nil {
		c.Hangup()
		return nil, err
	}
	c.lingers, c.lasting, c.noRenames = opts.Lingers || opts.Lasting, opts.Lasting, ready.NoRenames
	return c, nil
}

// gate is the one way out of a container: its output, its files and its connections all come through here.
type gate struct {
	io.ReadCloser
	check atomic.Pointer[func() error]
}

func (g *gate) Read(p []byte) (int, error) {
	n, err := g.ReadCloser.Read(p)
	if check := g.check.Load(); check != nil {
		if err := (*check)(); err != nil {
			return 0, err
		}
	}
	return n, err
}

// Gate has check called after each read from the guest. If it fails, that is dropped and the guest is hung up on.
func (c *Client) Gate(check func() error) { c.gate.check.Store(&check) }

// LacksRenames reports that Options.Renames was asked for, and that the runtime does not allow it.
func (c *Client) LacksRenames() bool { return c.noRenames }

// Alive reports whether the guest's pipes are still open.
func (c *Client) Alive() bool { return !c.session.IsClosed() }

// Stop ends the command that is running, as having passed a limit. Unlike other calls, it may overlap Run.
func (c *Client) Stop(limit policy.Limit) {
	_, _ = c.brief(context.Background(), request{Op: opStop, Stop: limit}, nil, nil) // a failure ends the container
}

// Hangup closes the guest's pipes, upon which it exits.
func (c *Client) Hangup() { _ = c.session.Close() }

// Run implements executor.Container.
func (c *Client) Run(ctx context.Context, cmd executor.Command) (executor.Exit, error) {
	if len(cmd.Argv) == 0 {
		return executor.Exit{}, errors.New("no program to run")
	}
	if cmd.Timeout > 0 && !c.lasting { // a pause may outlast that
		defer time.AfterFunc(cmd.Timeout+timeoutGrace, c.Hangup).Stop()
	}
	began := time.Now()
	req := request{Op: opRun, Argv: cmd.Argv, Path: cmd.Dir, Env: withEnv(c.env, cmd.Env), Timeout: cmd.Timeout, Gateway: cmd.Gateway != nil}
	req.Paths = paths(cmd.Environments)
	c.proxy.Report(cmd.Refusing)
	defer c.proxy.Report(nil)
	if req.Gateway {
		c.ServeGateway(cmd.Gateway)
		defer c.proxy.SetGateway(nil)
	}
	last, err := c.run(ctx, req, cmd)
	exit := executor.Exit{Code: last.Code, Signaled: last.Signaled, Refused: c.proxy.Refused(), Online: c.proxy.WasOnline(), Duration: time.Since(began)}
	if slices.Contains([]policy.Limit{policy.LimitTime, policy.LimitMemory, policy.LimitPids, policy.LimitDisk}, last.Limit) {
		exit.Limit = last.Limit
	}
	return exit, err
}

func (c *Client) run(ctx context.Context, req request, cmd executor.Command) (reply, error) {
	switch {
	case c.lasting:
		return c.runBeside(ctx, req, cmd)
	case c.lingers:
		return c.runLingering(ctx, req, cmd.Stdin, cmd.Stdout, cmd.Stderr)
	}
	return c.call(ctx, req, cmd.Stdin, cmd.Stdout, cmd.Stderr)
}

// ServeGateway has h answer the requests to executor.GatewayURL.
func (c *Client) ServeGateway(h http.Handler) {
	c.serveProxy()
	c.proxy.SetGateway(h)
}

func withEnv(env, more []string) []string {
	return append(slices.DeleteFunc(slices.Clone(env), func(item string) bool {
		name, _, _ := strings.Cut(item, "=")
		return slices.ContainsFunc(more, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	}), more...)
}

// Stat implements executor.Files.
func (c *Client) Stat(ctx context.Context, path string) (executor.FileInfo, error) {
	last, err := c.file(ctx, request{Op: opStat, Path: path}, nil, nil)
	last.Info.Path, last.Info.Target = HostPath(last.Info.Path), HostPath(last.Info.Target)
	return last.Info, err
}

// ReadDir implements executor.Files.
func (c *Client) ReadDir(ctx context.Context, path string) ([]executor.DirEntry, error) {
	last, err := c.file(ctx, request{Op: opReadDir, Path: path}, nil, nil)
	return last.Entries, err
}

// ReadFile implements executor.Files.
func (c *Client) ReadFile(ctx context.Context, path string, limit int64) ([]byte, error) {
	content := &boundedBuffer{limit: limit}
	_, err := c.file(ctx, request{Op: opReadFile, Path: path, Limit: limit}, nil, content)
	return content.buf.Bytes(), err
}

// Search implements executor.Files.
func (c *Client) Search(ctx context.Context, q executor.Query) (executor.Found, error) {
	q.Root, q.Path, q.Asked, q.Roots = Path(q.Root), Path(q.Path), Path(q.Asked), slices.Clone(q.Roots)
	for i, root := range q.Roots {
		q.Roots[i] = Path(root)
	}
	last, err := c.file(ctx, request{Op: opSearch, Query: &q}, nil, nil)
	for i, m := range last.Found.Matches {
		last.Found.Matches[i].Path = HostPath(m.Path)
	}
	return last.Found, err
}

// Put implements executor.Files.
func (c *Client) Put(ctx context.Context, path string, typ executor.Type, mode fs.FileMode, content io.Reader) error {
	_, err := c.file(ctx, request{Op: opPut, Path: path, Type: typ, Mode: mode}, content, nil)
	return err
}

// Remove implements executor.Files.
func (c *Client) Remove(ctx context.Context, path string) error {
	_, err := c.file(ctx, request{Op: opRemove, Path: path}, nil, nil)
	return err
}

// Move implements executor.Files.
func (c *Client) Move(ctx context.Context, from, to string) error {
	_, err := c.file(ctx, request{Op: opMove, Path: from, To: to}, nil, nil)
	return err
}

func (c *Client) file(ctx context.Context, req request, body io.Reader, content io.Writer) (reply, error) {
	if err := c.usable(ctx); err != nil {
		return reply{}, err
	}
	if c.lingers {
		ctx = context.WithoutCancel(ctx)
	}
	return c.brief(ctx, req, body, content)
}

func (c *Client) usable(ctx context.Context) error {
	if ctx.Err() == nil && c.ended.Load() {
		return executor.ErrLost
	}
	return ctx.Err()
}

func (c *Client) brief(ctx context.Context, req request, body io.Reader, content io.Writer) (reply, error) {
	defer time.AfterFunc(fileTimeout, c.Hangup).Stop()
	return c.call(ctx, req, body, content, nil)
}

// call makes one call. Whatever leaves it half done ends the container.
func (c *Client) call(ctx context.Context, req request, body io.Reader, stdout, stderr io.Writer) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	defer context.AfterFunc(ctx, c.Hangup)()
	req.Path, req.To = Path(req.Path), Path(req.To)
	last, err := c.exchange(req, body, cmp.Or(stdout, io.Discard), cmp.Or(stderr, io.Discard))
	switch {
	case err != nil:
		c.Hangup()
		if check := c.gate.check.Load(); check != nil {
			if shut := (*check)(); shut != nil {
				return reply{}, shut
			}
		}
		if err = fmt.Errorf("%w: %w", executor.ErrLost, err); c.explain != nil && ctx.Err() == nil {
			err = c.explain(err)
		}
		return reply{}, cmp.Or(ctx.Err(), err)
	case last.Err != "":
		return reply{}, &remoteError{message: text.Shorten(last.Err, 2000), notExist: last.NotExist}
	}
	return last, nil
}

func (c *Client) exchange(req request, body io.Reader, stdout, stderr io.Writer) (reply, error) {
	stream, err := c.session.OpenStream()
	if err != nil {
		return reply{}, err
	}
	if err := writeMessage(stream, req); err != nil {
		return reply{}, err
	}
	send := func() (err error) {
		if body != nil {
			_, err = io.Copy(stream, body)
		}
		return err
	}
	if req.Op == opRun && body != nil {
		defer stream.Close()
		go func() { // a command may exit without reading its input
			_ = send()
			_ = stream.Close()
		}()
	} else if err := send(); err != nil {
		return reply{}, err
	} else if err := stream.Close(); err != nil {
		return reply{}, err
	}
	for {
		r, err := readMessage[reply](stream)
		if err == nil && len(r.Stdout) > 0 {
			_, err = stdout.Write(r.Stdout)
		}
		if err == nil && len(r.Stderr) > 0 {
			_, err = stderr.Write(r.Stderr)
		}
		if c.proxy.LookedUp(r.Lookups); r.Started != 0 && req.started != nil {
			req.started(r.Started)
			req.started = nil
		}
		if err != nil || r.Done {
			return r, err
		}
	}
}

// remoteError is a call's failure as the guest worded it.
type remoteError struct {
	message  string
	notExist bool
}

func (e *remoteError) Error() string        { return e.message }
func (e *remoteError) Is(target error) bool { return e.notExist && target == fs.ErrNotExist }

type boundedBuffer struct {
	buf   bytes.Buffer
	limit int64
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(b.buf.Len()+len(p)) > b.limit {
		return 0, fmt.Errorf("the guest sent more than the %d bytes asked for", b.limit)
	}
	return b.buf.Write(p)
}
