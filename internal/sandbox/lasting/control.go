package lasting

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/sys/pty"
	"understudy/policy"
)

// A visit is one request of another process's, on a connection of its own. That is multiplexed, so that input
// which no one reads holds up nothing else. Its streams are these, in the order in which the visitor opens them.
type visit struct {
	session *yamux.Session
	control net.Conn // gobs: a request and then a terminal's sizes, one way, and an answer the other
	stdio   net.Conn
	stderr  net.Conn
}

func newVisit(conn net.Conn, end func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), next func(*yamux.Session) (net.Conn, error)) (v visit, err error) {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive, config.StreamCloseTimeout, config.ConnectionWriteTimeout, config.LogOutput = false, 0, time.Hour, io.Discard
	if v.session, err = end(conn, config); err != nil {
		return v, errors.Join(err, conn.Close())
	}
	for _, stream := range []*net.Conn{&v.control, &v.stdio, &v.stderr} {
		if *stream, err = next(v.session); err != nil {
			return v, errors.Join(err, v.session.Close())
		}
	}
	return v, nil
}

// request asks to run Argv or, with none, to stage.
type request struct {
	Argv, Env []string
	Dir       string
	Terminal  bool
	Size      pty.Size

	Close bool
	Keep  []string
}

type answer struct {
	Err      string
	Ran      sandbox.Ran
	ChangeID string
	LeftOut  []executor.LeftOut
	Warnings []string
}

// serveControl returns once the socket is closed.
func (b *Box) serveControl() {
	for {
		conn, err := b.control.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil {
			b.inBackground(func() { b.receive(conn) })
		}
	}
}

func (b *Box) receive(conn net.Conn) {
	b.visits.Add(1)
	defer b.visits.Add(-1)
	v, err := newVisit(conn, yamux.Server, (*yamux.Session).Accept)
	if err != nil {
		return
	}
	defer v.session.Close()
	var req request
	decoder := gob.NewDecoder(v.control)
	if decoder.Decode(&req) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(b.lifetime))
	defer cancel()
	sizes := make(chan pty.Size, 1)
	var reading sync.WaitGroup
	reading.Go(func() {
		defer cancel()
		for size := (pty.Size{}); decoder.Decode(&size) == nil; size = (pty.Size{}) {
			select {
			case <-sizes:
			default:
			}
			sizes <- size
		}
	})
	said := b.answer(ctx, v, req, sizes)
	_, _ = v.stdio.Close(), v.stderr.Close()
	_ = gob.NewEncoder(v.control).Encode(said) // it fails only if the visitor has gone
	reading.Wait()                             // until that hangs up, having read it all
}

func (b *Box) answer(ctx context.Context, v visit, req request, sizes <-chan pty.Size) (a answer) {
	var staged *Staged
	var err error
	switch {
	case len(req.Argv) > 0:
		cmd := sandbox.Command{Argv: req.Argv, Env: req.Env, Dir: req.Dir, By: policy.Person(), Stdin: v.stdio, Stdout: v.stdio, Stderr: v.stderr}
		if req.Terminal {
			cmd.Terminal = &executor.Terminal{Size: req.Size, Resized: sizes}
		}
		a.Ran, err = b.Run(ctx, cmd)
	case req.Close:
		staged, err = b.Close(ctx, Closing{Keep: req.Keep})
	default:
		staged, err = b.Stage(ctx, req.Keep)
	}
	if err != nil {
		a.Err = err.Error()
	} else if staged != nil {
		a.ChangeID, a.LeftOut, a.Warnings = staged.ChangeID, staged.LeftOut, staged.Warnings
	}
	return a
}

// Visitors counts the other processes that are using it.
func (b *Box) Visitors() int { return int(b.visits.Load()) }

// AwaitVisitors returns once there are none, or ctx ends.
func (b *Box) AwaitVisitors(ctx context.Context) {
	for b.Visitors() > 0 && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
}
