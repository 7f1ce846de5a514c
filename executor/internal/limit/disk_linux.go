package limit

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	diskInterval = 50 * time.Millisecond
	// lastFree is what the host keeps, whatever a container hides from a walk.
	lastFree = 1 << 30
)

// Disk watches the folder that takes all of a container's writes. A walk of it
// is exact but slow, so the file system's free space says when one is due.
type Disk struct {
	dir   string
	limit int64

	freeAtStart int64
	freeAtWalk  int64
	used        int64
	nextWalk    time.Time
}

// NewDisk starts from an empty folder. A limit of zero is none.
func NewDisk(dir string, limit int64) *Disk {
	d := &Disk{dir: dir, limit: limit, nextWalk: time.Now().Add(diskInterval)}
	d.freeAtStart = d.free()
	d.freeAtWalk = d.freeAtStart
	return d
}

// Watch calls stop while the limit is passed, until end is called. That reports whether it is passed then.
func (d *Disk) Watch(stop func()) (end func() bool) {
	if d.limit == 0 {
		return func() bool { return false }
	}
	done, result := make(chan struct{}), make(chan bool)
	go func() {
		for {
			select {
			case <-done:
				result <- d.exceeded()
				return
			case <-time.After(diskInterval):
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
	free, began := d.free(), time.Now()
	lost := d.freeAtStart-free > d.limit // by anyone
	if d.used <= d.limit && d.used+d.freeAtWalk-free <= d.limit && began.Before(d.nextWalk) {
		return lost && free < lastFree
	}
	used, whole := usage(d.dir)
	d.used, d.freeAtWalk, d.nextWalk = used, free, time.Now().Add(100*time.Since(began))
	return used > d.limit || lost && (!whole || free < lastFree)
}

func (d *Disk) free() int64 {
	var st unix.Statfs_t
	_ = unix.Statfs(d.dir, &st) // the walks go on without it
	return int64(st.Bavail) * st.Bsize
}

// usage returns the bytes that dir takes up, and whether all of it could be read.
func usage(dir string) (bytes int64, whole bool) {
	whole = true
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if rel, _ := filepath.Rel(dir, path); err == nil && e.Name() == "work" && filepath.Dir(filepath.Dir(rel)) == "." {
			return filepath.SkipDir // an overlay's own
		}
		var info fs.FileInfo
		if err == nil {
			info, err = e.Info()
		}
		if err == nil {
			st := info.Sys().(*syscall.Stat_t)
			bytes += st.Blocks * 512
			if !e.IsDir() && st.Nlink > 1 {
				bytes -= st.Blocks*512 - st.Blocks*512/int64(st.Nlink)
			}
		}
		whole = whole && (err == nil || os.IsNotExist(err))
		return nil
	})
	return bytes, whole
}
