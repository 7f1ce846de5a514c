//go:build linux

package main

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	. "understudy/internal/dev/testclient"
)

const diskBytes, sectorBytes = 48 << 20, 4096

// mains is the power of some disks. After a cut they go on answering, so that ext4 can be unmounted, but keep nothing more.
type mains struct {
	sync.Mutex
	disks   []*disk
	orders  int // writes and flushes, since the last cutAfter
	cutAt   int
	stopped bool
}

// disk is a file, for a loop device, with a write cache: what is not flushed may be lost, in any part.
type disk struct {
	fs.Inode
	*mains
	seen, kept []byte
	cached     []sector
}

type sector struct {
	at   int64
	data []byte
}

// serveDisks shows a disk of each name in dir.
func serveDisks(dir string, names ...string) (m *mains, stop func()) {
	m, root := &mains{cutAt: -1}, &fs.Inode{}
	server := Must(fs.Mount(dir, root, &fs.Options{MountOptions: fuse.MountOptions{DirectMountStrict: true}, OnAdd: func(ctx context.Context) {
		for _, name := range names {
			d := &disk{mains: m, seen: make([]byte, diskBytes), kept: make([]byte, diskBytes)}
			m.disks = append(m.disks, d)
			root.AddChild(name, root.NewPersistentInode(ctx, d, fs.StableAttr{}), false)
		}
	}}))
	return m, func() { Check(server.Unmount()) }
}

// cutAfter has the power fail after so many more orders or, with -1, never.
func (m *mains) cutAfter(orders int) {
	m.Lock()
	defer m.Unlock()
	m.orders, m.cutAt = 0, orders
}

// cut has it fail now, and reports whether it had already.
func (m *mains) cut() (wasOff bool, orders int) {
	m.Lock()
	defer m.Unlock()
	wasOff, m.stopped = m.stopped, true
	return wasOff, m.orders
}

// restore brings the power back. Each sector that was only cached has that chance to be there.
func (m *mains) restore(random *rand.Rand, chance float64) {
	m.Lock()
	defer m.Unlock()
	for _, d := range m.disks {
		d.cached = slices.DeleteFunc(d.cached, func(sector) bool { return random.Float64() >= chance })
		d.flush()
		copy(d.seen, d.kept)
	}
	m.stopped, m.cutAt = false, -1
}

func (m *mains) images() (all [][]byte) {
	m.Lock()
	defer m.Unlock()
	for _, d := range m.disks {
		all = append(all, bytes.Clone(d.seen))
	}
	return all
}

func (m *mains) load(images [][]byte) {
	m.Lock()
	defer m.Unlock()
	for i, d := range m.disks {
		copy(d.seen, images[i])
		copy(d.kept, images[i])
		d.cached = nil
	}
}

func (m *mains) takesOrder() bool {
	m.stopped = m.stopped || m.orders == m.cutAt
	m.orders++
	return !m.stopped
}

func (d *disk) flush() {
	for _, s := range d.cached {
		copy(d.kept[s.at:], s.data)
	}
	d.cached = nil
}

func (d *disk) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Mode, out.Size = 0o600, diskBytes
	return fs.OK
}

func (d *disk) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_DIRECT_IO, fs.OK
}

func (d *disk) Read(_ context.Context, _ fs.FileHandle, into []byte, at int64) (fuse.ReadResult, syscall.Errno) {
	d.Lock()
	defer d.Unlock()
	return fuse.ReadResultData(into[:copy(into, d.seen[min(at, diskBytes):])]), fs.OK
}

func (d *disk) Write(_ context.Context, _ fs.FileHandle, data []byte, at int64) (uint32, syscall.Errno) {
	d.Lock()
	defer d.Unlock()
	if copy(d.seen[at:], data); d.takesOrder() {
		for part := range slices.Chunk(bytes.Clone(data), sectorBytes) {
			d.cached = append(d.cached, sector{at, part})
			at += sectorBytes
		}
	}
	return uint32(len(data)), fs.OK
}

// Fsync is how the loop device passes a flush on.
func (d *disk) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	d.Lock()
	defer d.Unlock()
	if d.takesOrder() {
		d.flush()
	}
	return fs.OK
}
