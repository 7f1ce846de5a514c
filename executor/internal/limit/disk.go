package limit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"understudy/internal/sys/inode"
)

const (
	diskInterval = 50 * time.Millisecond
	cleanUpTime  = 2 * time.Second
	// lastFree is what the host keeps, whatever a container hides from a walk.
	lastFree = 1 << 30
)

// Disk watches the folder that takes a container's writes. A walk of it is
// exact but slow, so the file system's free space says when one is due.
type Disk struct {
	dir   string
	layer func() int64
	limit int64
	slow  bool

	freeAtStart int64
	freeAtWalk  int64
	used        int64
	nextWalk    time.Time

	inLayer  int64
	nextLook time.Time
}

// NewDisk starts from an empty folder. A limit of zero is none. layer, if set,
// returns the bytes that the container has written elsewhere.
func NewDisk(dir string, limit int64, layer func() int64) *Disk {
	first := time.Now().Add(diskInterval)
	d := &Disk{dir: dir, layer: layer, limit: limit, nextWalk: first, nextLook: first, freeAtStart: free(dir)}
	d.freeAtWalk = d.freeAtStart
	return d
}

// Discount keeps what is there now from counting against the limit.
func (d *Disk) Discount() {
	if d.limit > 0 {
		d.used, _ = usage(d.dir)
		d.lookAtLayer()
		d.limit += d.used + d.inLayer
	}
}

func (d *Disk) lookAtLayer() {
	if began := time.Now(); d.layer != nil {
		d.inLayer = d.layer()
		d.nextLook = time.Now().Add(5 * time.Since(began))
		if d.slow {
			d.nextLook = time.Now().Add(slowLook + 50*time.Since(began))
		}
	}
}

const slowLook = time.Second

// Slow has it ask less often for the bytes written elsewhere, as befits a watch of hours.
func (d *Disk) Slow() { d.slow = true }

// Watch calls stop while the limit is passed, until end is called. That reports whether it is passed then.
func (d *Disk) Watch(stop func()) (end func() bool) {
	if d.limit == 0 {
		return func() bool { return false }
	}
	done, result := make(chan struct{}), make(chan bool)
	pause := diskInterval
	if d.used+d.inLayer > d.limit { // it may be here to make room
		pause = cleanUpTime
	}
	go func() {
		for ; ; pause = diskInterval {
			select {
			case <-done:
				result <- d.exceeded()
				return
			case <-time.After(pause):
				if d.exceeded() {
					stop()
				}
			}
		}
	}()
	return func() bool {
		close(done)
		return <-result
	}
}

func (d *Disk) exceeded() bool {
	if time.Now().After(d.nextLook) || d.used+d.inLayer > d.limit { // an old figure must not end a command
		d.lookAtLayer()
	}
	left, limit, began := free(d.dir), d.limit-d.inLayer, time.Now()
	lost := d.freeAtStart-left > d.limit // by anyone
	if d.used <= limit && d.used+d.freeAtWalk-left <= limit && began.Before(d.nextWalk) {
		return lost && left < lastFree
	}
	used, whole := usage(d.dir)
	d.used, d.freeAtWalk, d.nextWalk = used, left, time.Now().Add(100*time.Since(began))
	return used > limit || lost && (!whole || left < lastFree)
}

// CopyPrefix starts the name of a folder that holds a root's copy, and so no overlay.
const CopyPrefix = "copy"

// usage returns the bytes that dir takes up, and whether all of it could be read.
func usage(dir string) (bytes int64, whole bool) {
	whole = true
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if rel, _ := filepath.Rel(dir, path); err == nil && e.Name() == "work" && filepath.Dir(filepath.Dir(rel)) == "." && !strings.HasPrefix(rel, CopyPrefix) {
			return filepath.SkipDir // an overlay's own
		}
		var info fs.FileInfo
		if err == nil {
			info, err = e.Info()
		}
		if err == nil {
			st := inode.Of(info)
			if !e.IsDir() && st.Links > 1 {
				st.Bytes /= int64(st.Links)
			}
			bytes += st.Bytes
		}
		whole = whole && (err == nil || os.IsNotExist(err))
		return nil
	})
	return bytes, whole
}
