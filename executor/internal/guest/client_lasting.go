package guest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"understudy/executor"
	"understudy/internal/text"
)

// runBeside is call for a command of a lasting container. If ctx ends or its output cannot be written, only that command is ended.
func (c *Client) runBeside(ctx context.Context, req request, cmd executor.Command) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	wanted, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	over := make(chan struct{})
	defer close(over)
	if cmd.Terminal != nil {
		req.Terminal = &cmd.Terminal.Size
	}
	req.started = func(pid int) {
		go c.attend(wanted, over, pid, cmp.Or(cmd.Terminal, &executor.Terminal{}))
		if cmd.Started != nil {
			cmd.Started(pid)
		}
	}
	last, err := c.call(context.WithoutCancel(ctx), req, cmd.Stdin, lenient{cmd.Stdout, fail}, lenient{cmd.Stderr, fail})
	if wanted.Err() != nil {
		return reply{}, cmp.Or(ctx.Err(), context.Cause(wanted))
	}
	return last, err
}

// attend passes on a terminal's sizes, and ends the command once it is not wanted. A failure ends the container.
func (c *Client) attend(wanted context.Context, over <-chan struct{}, pid int, terminal *executor.Terminal) {
	ctx := context.WithoutCancel(wanted)
	for {
		select {
		case size := <-terminal.Resized:
			_, _ = c.brief(ctx, request{Op: opResize, PID: pid, Terminal: &size}, nil, nil)
		case <-wanted.Done():
			select {
			case <-over: // it has ended by itself, and what it started lives on
			default:
				_, _ = c.brief(ctx, request{Op: opEnd, PID: pid}, nil, nil)
			}
			return
		}
	}
}

// EndAll implements executor.Lasting.
func (c *Client) EndAll(ctx context.Context) error {
	_, err := c.brief(context.WithoutCancel(ctx), request{Op: opEnd}, nil, nil)
	return err
}

// Pause stops the processes of a lasting container, and keeps commands from starting, until resume is called.
func (c *Client) Pause() (resume func(), err error) {
	c.pausing.Lock()
	_, err = c.brief(context.Background(), request{Op: opPause}, nil, nil)
	return func() {
		defer c.pausing.Unlock()
		_, _ = c.brief(context.Background(), request{Op: opResume}, nil, nil) // a failure ends the container
	}, err
}

// Dial implements executor.Lasting.
func (c *Client) Dial(ctx context.Context, port int) (executor.Conn, error) {
	stream, err := c.session.OpenStream()
	if err != nil {
		return nil, errors.Join(executor.ErrLost, err)
	}
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()
	var answer reply
	if err = writeMessage(stream, request{Op: opDial, Port: port, Conn: stream.StreamID()}); err == nil {
		answer, err = readMessage[reply](stream)
	}
	if err == nil && answer.Err != "" {
		err = errors.New(text.Shorten(answer.Err, 200))
	}
	if err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return &dialled{Stream: stream, client: c}, nil
}

// dialled is a connection to a port. A stream can close only its sending half, so the guest is asked to close the other.
type dialled struct {
	*yamux.Stream
	client   *Client
	hasEnded atomic.Bool
}

func (d *dialled) Read(p []byte) (int, error) {
	n, err := d.Stream.Read(p)
	if err != nil {
		d.hasEnded.Store(true)
	}
	return n, err
}

func (d *dialled) CloseWrite() error { return d.Stream.Close() }

func (d *dialled) Close() error {
	if !d.hasEnded.Load() {
		_, _ = d.client.brief(context.Background(), request{Op: opHangUp, Conn: d.StreamID()}, nil, nil) // a failure ends the container
		go io.Copy(io.Discard, d.Stream)                                                                 //nolint:errcheck // or the guest would wait for room to write
	}
	return d.Stream.Close()
}

// PackHome writes an archive of a folder, less some paths. If to fails, the container goes on.
func (c *Client) PackHome(ctx context.Context, home string, skip []string, to io.Writer, limit int64) error {
	var failure error
	archive := lenient{&boundedWriter{to, 2*limit + 1<<20}, func(err error) { failure = err }} // with room for its headers
	_, err := c.brief(context.WithoutCancel(ctx), request{Op: opSaveHome, Path: home, Paths: paths(skip), Limit: limit}, nil, archive)
	return cmp.Or(err, failure)
}

type boundedWriter struct {
	to   io.Writer
	room int64
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, errors.New("the guest sent more than was asked for")
	}
	return w.to.Write(p)
}

// UnpackHome is the reverse.
func (c *Client) UnpackHome(ctx context.Context, home string, skip []string, from io.Reader) error {
	_, err := c.brief(ctx, request{Op: opLoadHome, Path: home, Paths: paths(skip)}, from, nil)
	return err
}
