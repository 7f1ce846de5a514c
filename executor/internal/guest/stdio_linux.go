package guest

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"understudy/internal/sys/pty"
)

// stdio is the two ends of a command's three streams. In a terminal, the third of ours is nil.
type stdio struct {
	ours, theirs [3]*os.File
	terminal     *os.File
}

func newStdio(terminal *pty.Size) (s stdio, err error) {
	if terminal != nil {
		master, slave, err := pty.Open(*terminal)
		return stdio{[3]*os.File{master, master}, [3]*os.File{slave, slave, slave}, master}, err
	}
	for fd := range s.ours {
		if s.ours[fd], s.theirs[fd], err = os.Pipe(); err != nil {
			closeAll(slices.Concat(s.ours[:fd], s.theirs[:fd]))
			return s, err
		}
	}
	s.ours[0], s.theirs[0] = s.theirs[0], s.ours[0]
	return s, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// pump passes the streams on, once the command has been given its ends. finish returns when the output so far has been sent.
// What other processes print later is dropped, so that they do not die of a closed pipe.
func (s stdio) pump(stdin io.Reader, out *replier) (finish func()) {
	closeAll(s.theirs[:])
	go func() {
		if _, _ = io.Copy(s.ours[0], stdin); s.terminal == nil {
			_ = s.ours[0].Close()
		}
	}()
	var sending sync.WaitGroup
	for i, to := range []io.Writer{out.stdout(), out.stderr()} {
		if from := s.ours[i+1]; from != nil {
			sending.Go(func() {
				batched := newBatcher(to)
				defer batched.flush()
				sendOutput(batched, from)
			})
		}
	}
	return func() {
		for _, from := range s.ours[1:] {
			_ = from.SetReadDeadline(time.Now()) // it may be nil, or closed
		}
		sending.Wait()
	}
}

// What is still sent of a stream that other processes keep open: the time spent waiting for it, and more than the kernel can hold of it.
const (
	lastWait  = 30 * time.Millisecond
	lastBytes = 2 << 20
)

// sendOutput goes on for a moment past a deadline, and then leaves the file to be emptied and closed.
func sendOutput(to io.Writer, from *os.File) {
	buffer := make([]byte, 64<<10)
	_, err := io.CopyBuffer(to, struct{ io.Reader }{from}, buffer)
	wait, room := lastWait, lastBytes
	for isOpen := errors.Is(err, os.ErrDeadlineExceeded); isOpen && wait > 0 && room > 0; {
		began := time.Now()
		_ = from.SetReadDeadline(began.Add(lastWait))
		n, err := from.Read(buffer)
		wait, room, isOpen = wait-time.Since(began), room-n, err == nil || errors.Is(err, os.ErrDeadlineExceeded)
		_, _ = to.Write(buffer[:n])
	}
	go func() {
		defer from.Close()
		for err := os.ErrDeadlineExceeded; errors.Is(err, os.ErrDeadlineExceeded); {
			_ = from.SetReadDeadline(time.Time{})
			_, err = io.Copy(io.Discard, from)
		}
	}()
}
