package guest

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Item is one entry of a copy. A folder comes before what it holds.
type Item struct {
	_    struct{} `cbor:",toarray"`
	Path string
	Type executor.Type
	Mode fs.FileMode
	Time int64 // of the last write, in nanoseconds
	// Version is equal only for equal content and mode. Zero matches nothing.
	Version uint64
	// Open returns a file's bytes or a link's target, and their size, or fs.ErrNotExist.
	Open func() (io.ReadCloser, int64, error) `cbor:"-"`
}

// Copy is what Load puts in a container.
type Copy struct {
	Items   []Item
	Folders []string // these end up holding Items and nothing else
	Roots   []string // those of Folders whose changes Written reports
	// Index, if set, is where the guest notes the versions that it has. A container
	// started from a snapshot of this one is then sent only those that differ.
	Index string
	// Packed compresses the files' content, as the list of them always is.
	Packed bool
}

// Changed is an entry of a folder that differs from what was loaded, or holds one that does.
type Changed struct {
	_       struct{} `cbor:",toarray"`
	Name    string
	Type    executor.Type // Absent if it was deleted
	Mode    fs.FileMode
	Size    int64
	Time    int64
	Content []byte // of a link, and of some small files
}

// The size that stands for a file that vanished before it was sent.
const vanished = -1

// Load fills the container's folders, and returns how many bytes it had to send.
func (c *Client) Load(ctx context.Context, from Copy) (sent int64, err error) {
	if len(from.Items) > maxItems {
		return 0, fmt.Errorf("the roots hold %d files, and a copy takes at most %d; name smaller roots, or add bulky folders to deny_globs", len(from.Items), maxItems)
	}
	items := slices.Clone(from.Items)
	for i := range items {
		items[i].Path = Path(items[i].Path)
	}
	answer := &boundedBuffer{limit: maxListBytes}
	err = c.send(ctx, request{Op: opLoad, Paths: paths(from.Folders), Path: from.Index, Packed: true}, answer, func(w io.Writer) error {
		return encoding.NewEncoder(w).Encode(items)
	})
	if err != nil {
		return 0, err
	}
	var lacking []int
	if err := decoding.Unmarshal(answer.buf.Bytes(), &lacking); err != nil || len(lacking) > len(items) ||
		slices.ContainsFunc(lacking, func(i int) bool { return i < 0 || i >= len(items) || items[i].Open == nil }) {
		return 0, fmt.Errorf("%w: it asked for what was not offered", executor.ErrLost)
	}
	err = c.send(ctx, request{Op: opFill, Paths: paths(from.Roots), Packed: from.Packed}, nil, func(w io.Writer) error {
		for _, i := range lacking {
			n, err := sendItem(w, items[i])
			if sent += n; err != nil {
				return fmt.Errorf("copy %s: %w", from.Items[i].Path, err)
			}
		}
		return nil
	})
	return sent, err
}

func paths(host []string) (inside []string) {
	for _, path := range host {
		inside = append(inside, Path(path))
	}
	return inside
}

func sendItem(w io.Writer, item Item) (int64, error) {
	r, size, err := item.Open()
	if errors.Is(err, fs.ErrNotExist) {
		return 0, binary.Write(w, binary.BigEndian, int64(vanished))
	} else if err != nil {
		return 0, err
	}
	defer r.Close()
	if err := binary.Write(w, binary.BigEndian, size); err != nil {
		return 0, err
	}
	n, err := io.CopyN(w, r, size)
	if errors.Is(err, io.EOF) {
		err = errors.New("it was cut short while it was read; try again")
	}
	return n, err
}

// send makes a call whose body write produces.
func (c *Client) send(ctx context.Context, req request, answer io.Writer, write func(io.Writer) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			_ = w.CloseWithError(err)
			written <- err
		}()
		defer bounded.CatchPanic(&err)
		buffered := bufio.NewWriterSize(w, 64<<10)
		if req.Packed {
			packed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
			err = errors.Join(write(packed), packed.Close())
		} else {
			err = write(buffered)
		}
		err = errors.Join(err, buffered.Flush())
	}()
	idle := time.AfterFunc(stallTimeout, c.Hangup)
	defer idle.Stop()
	_, err := c.call(ctx, req, io.TeeReader(r, progress{idle}), answer, nil)
	_ = r.Close()
	if ours := <-written; ours != nil && !errors.Is(ours, io.ErrClosedPipe) {
		return ours
	}
	return err
}

// stallTimeout is how long a copy may stand still.
const stallTimeout = 5 * time.Minute

// progress puts a timer off with each write.
type progress struct{ *time.Timer }

func (p progress) Write(b []byte) (int, error) {
	p.Reset(stallTimeout)
	return len(b), nil
}

// Written lists what has changed in a folder of a copied root.
func (c *Client) Written(ctx context.Context, dir string) (list []Changed, err error) {
	answer := &boundedBuffer{limit: maxListBytes}
	if _, err := c.brief(ctx, request{Op: opWritten, Path: dir}, nil, answer); err != nil {
		return nil, err
	}
	if err := decoding.Unmarshal(answer.buf.Bytes(), &list); err != nil {
		return nil, fmt.Errorf("%w: %w", executor.ErrLost, err)
	}
	for _, e := range list {
		if !filepath.IsLocal(e.Name) || filepath.Base(e.Name) != e.Name || e.Name == "." {
			return nil, fmt.Errorf("%q in %s is no name that a file can have on this system", e.Name, dir)
		}
		if e.Size < 0 || e.Content != nil && e.Size != int64(len(e.Content)) ||
			!slices.Contains([]executor.Type{executor.Absent, executor.File, executor.Dir, executor.Symlink, executor.Special}, e.Type) {
			return nil, fmt.Errorf("%w: it misdescribed %q", executor.ErrLost, e.Name)
		}
	}
	return list, nil
}

// Usage returns the bytes in some of the container's folders. Unlike other calls, it may overlap Run.
func (c *Client) Usage(dirs []string) (int64, error) {
	last, err := c.brief(context.Background(), request{Op: opUsage, Paths: dirs}, nil, nil)
	return last.Bytes, err
}

// ReadWritten returns a file that Written listed, even after a command was cancelled.
func (c *Client) ReadWritten(ctx context.Context, path string, size int64) ([]byte, error) {
	content := &boundedBuffer{limit: size}
	_, err := c.brief(ctx, request{Op: opReadFile, Path: path, Limit: size}, nil, content)
	return content.buf.Bytes(), err
}

// Pack writes a tar archive of paths, with all below them.
func (c *Client) Pack(ctx context.Context, hostPaths []string, to io.Writer) error {
	idle := time.AfterFunc(stallTimeout, c.Hangup)
	defer idle.Stop()
	_, err := c.call(ctx, request{Op: opPack, Paths: paths(hostPaths)}, nil, io.MultiWriter(to, progress{idle}), nil)
	return err
}

// runLingering ends a command, and not its container, if ctx ends or its output cannot be written.
func (c *Client) runLingering(ctx context.Context, req request, stdin io.Reader, stdout, stderr io.Writer) (reply, error) {
	if err := c.usable(ctx); err != nil {
		return reply{}, err
	}
	wanted, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	over := make(chan struct{})
	defer close(over)
	defer context.AfterFunc(wanted, func() {
		giveUp := time.AfterFunc(timeoutGrace, c.Hangup)
		go func() { <-over; giveUp.Stop() }()
		for {
			c.Stop(policy.LimitTime) // it may not have started yet
			select {
			case <-over:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	})()
	last, err := c.call(context.WithoutCancel(ctx), req, stdin, lenient{stdout, fail}, lenient{stderr, fail})
	if wanted.Err() != nil {
		c.ended.Store(true)
		return reply{}, cmp.Or(ctx.Err(), context.Cause(wanted))
	}
	return last, err
}

// lenient reports a writer's failure aside, and carries on.
type lenient struct {
	w    io.Writer
	fail func(error)
}

func (l lenient) Write(p []byte) (int, error) {
	if _, err := cmp.Or(l.w, io.Discard).Write(p); err != nil {
		l.fail(err)
	}
	return len(p), nil
}
