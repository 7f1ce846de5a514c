package guest

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// batcher gathers a flood into large writes, since a terminal gives it out by the page. A key's echo goes at once.
type batcher struct {
	mu    sync.Mutex
	held  *bufio.Writer
	timer *time.Timer // nil unless a flush is due
}

const (
	floodBytes = 1 << 10
	batchTime  = time.Millisecond
)

func newBatcher(to io.Writer) *batcher { return &batcher{held: bufio.NewWriterSize(to, 64<<10)} }

func (b *batcher) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, err := b.held.Write(p)
	switch {
	case b.timer != nil, err != nil:
	case len(p) < floodBytes:
		err = b.held.Flush()
	default:
		b.timer = time.AfterFunc(batchTime, b.flush)
	}
	return n, err
}

func (b *batcher) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timer = nil
	_ = b.held.Flush() // the next write reports that
}
