package output

import (
	"errors"
	"fmt"
	"os"

	"understudy/internal/text"
)

// keptTail is how much of its end an output keeps, however long it is.
const keptTail = 1 << 20

// Capture takes in a stream of any length, in bounded memory.
type Capture struct {
	store *Store
	limit int
	head  []byte
	tail  []byte
	total int64

	id   string
	file *os.File
	err  error // from saving; the head and tail are good all the same
}

// NewCapture returns a capture whose text has at most about limit bytes.
func (s *Store) NewCapture(limit int) *Capture { return &Capture{store: s, limit: limit} }

// NewCapture returns a capture that saves nothing, for a reader who cannot ask for the rest.
func NewCapture(limit int) *Capture { return &Capture{limit: limit} }

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	if c.store != nil && c.total+int64(len(p)) > int64(c.limit) {
		c.save(p)
	}
	c.head = append(c.head, p[:min(len(p), c.limit-len(c.head))]...)
	if keep := max(keptTail, c.limit); len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	}
	c.tail = append(c.tail, p...)
	c.total += int64(len(p))
	return len(p), nil
}

func (c *Capture) save(p []byte) {
	if c.file == nil && c.err == nil {
		if c.id, c.file, c.err = c.store.create(); c.err == nil {
			_, c.err = c.file.Write(c.head)
		}
	}
	if room := c.saveLimit() - c.total; room > 0 && c.err == nil {
		_, c.err = c.file.Write(p[:min(int64(len(p)), room)])
	}
}

func (c *Capture) saveLimit() int64 { return max(c.store.maxBytes, int64(c.limit)) }

// Reset forgets all that was written.
func (c *Capture) Reset() {
	if c.file != nil {
		_ = c.file.Close()
		_ = os.Remove(c.file.Name()) // or else it expires
	}
	*c = Capture{store: c.store, limit: c.limit}
}

// Cut reports whether more was written than Close returns.
func (c *Capture) Cut() bool { return c.total > int64(c.limit) }

// Close returns all the text or, with an id for the rest, its head and tail.
func (c *Capture) Close() (shown, id string) {
	if !c.Cut() {
		return string(c.head), ""
	}
	head, tail := text.Head(string(c.head), c.limit/3), text.Tail(string(c.tail[len(c.tail)-c.limit:]), c.limit*2/3)
	var rest string
	if c.store != nil {
		if c.finishFile(); c.err != nil {
			rest = ", and not saved: " + c.err.Error()
		} else {
			rest, id = "; get_output has them under id "+c.id, c.id
		}
	}
	return fmt.Sprintf("%s\n[… %d bytes cut%s …]\n%s", head, c.total-int64(len(head)+len(tail)), rest, tail), id
}

func (c *Capture) finishFile() {
	if unsaved := c.total - c.saveLimit(); unsaved > 0 && c.err == nil {
		end := c.tail[int64(len(c.tail))-min(unsaved, keptTail):]
		if lost := unsaved - int64(len(end)); lost > 0 {
			end = fmt.Appendf(nil, "\n[… %d bytes were not kept: past limits.max_read_bytes …]\n%s", lost, end)
		}
		_, c.err = c.file.Write(end)
	}
	if c.file != nil {
		c.err = errors.Join(c.err, c.file.Close())
	}
}
