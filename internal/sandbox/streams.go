package sandbox

import (
	"io"
	"sync"

	"understudy/internal/state/output"
)

// tape keeps the start of a command's input, so that the command can be run again.
type tape struct {
	source  io.Reader
	pulling sync.Mutex // held while the source is read, which a run that has ended may still be doing

	mu      sync.Mutex
	kept    []byte
	spilled bool
}

const maxTapeBytes = 1 << 20

func newTape(source io.Reader) *tape { return &tape{source: source} }

// isWhole reports whether it has all that was read.
func (t *tape) isWhole() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.spilled
}

// reader reads the input from its start.
func (t *tape) reader() io.Reader {
	if t.source == nil {
		return nil
	}
	return &tapeReader{tape: t}
}

type tapeReader struct {
	*tape
	at int
}

func (r *tapeReader) Read(p []byte) (int, error) {
	if n := r.replay(p); n > 0 {
		return n, nil
	}
	r.pulling.Lock()
	defer r.pulling.Unlock()
	if n := r.replay(p); n > 0 {
		return n, nil
	}
	n, err := r.source.Read(p)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spilled = r.spilled || len(r.kept) > maxTapeBytes; !r.spilled {
		r.kept = append(r.kept, p[:n]...)
		r.at += n
	}
	return n, err
}

func (r *tapeReader) replay(p []byte) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := copy(p, r.kept[r.at:])
	r.at += n
	return n
}

// outlet is where one stream of a command's output goes: to a caller's writer, and to the hints.
type outlet struct {
	to       io.Writer
	filtered io.WriteCloser // leads to to, if it is set
	copies   []*output.Capture
	used     bool
}

func (c Command) outlet(to io.Writer, printed, asItWas *output.Capture) *outlet {
	o := &outlet{to: to, copies: []*output.Capture{printed}}
	if asItWas != nil {
		o.copies = append(o.copies, asItWas)
	}
	if c.Filter != nil {
		o.filtered = c.Filter(to)
	}
	return o
}

func (o *outlet) Write(p []byte) (int, error) {
	o.used = true
	for _, capture := range o.copies {
		_, _ = capture.Write(p) // it never fails
	}
	if o.filtered != nil {
		return o.filtered.Write(p)
	}
	return o.to.Write(p)
}

func (o *outlet) flush() {
	if o.filtered != nil {
		_ = o.filtered.Close() // the command has ended, whether or not its last words arrive
	}
}

// takeBack empties the writers, unless something has gone where it cannot be taken back, such as to a terminal.
func takeBack(writers ...io.Writer) bool {
	var captures []*output.Capture
	for _, w := range writers {
		o, isOutlet := w.(*outlet)
		if !isOutlet {
			return false
		}
		if capture, ok := o.to.(*output.Capture); ok {
			o.flush()
			captures = append(append(captures, capture), o.copies...)
		} else if o.used {
			return false
		}
	}
	for _, capture := range captures {
		capture.Reset()
	}
	return true
}
