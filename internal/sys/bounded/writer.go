package bounded

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// stallTime is how long a reader has to take a write, once the program is to end.
const stallTime = time.Second

var errStalled = errors.New("no one reads the output")

// Writer writes to w. Once ctx has ended, a write that stalls is left behind, and all later ones fail.
func Writer(ctx context.Context, w io.Writer) io.Writer { return &writer{ctx: ctx, to: w} }

type writer struct {
	ctx     context.Context
	to      io.Writer
	stalled atomic.Bool
}

// maxPiece keeps a slow reader from seeming stalled.
const maxPiece = 64 << 10

func (w *writer) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = w.writePiece(bytes.Clone(p[written:min(len(p), written+maxPiece)]))
		written += n
	}
	return written, err
}

func (w *writer) writePiece(p []byte) (int, error) {
	if w.stalled.Load() {
		return 0, errStalled
	}
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = w.to.Write(p)
	}()
	select {
	case <-done:
		return n, err
	case <-w.ctx.Done():
	}
	select {
	case <-done:
		return n, err
	case <-time.After(stallTime):
		w.stalled.Store(true)
		return 0, errStalled
	}
}
