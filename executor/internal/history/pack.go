package history

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"syscall"

	"understudy/internal/sys/gitrepo"
)

// The formats are those of gitformat-pack(5). go-git reads one hash for each build, and cannot copy an object as it is packed.

// kind is the type of an object, or of an entry in a pack.
type kind uint8

const (
	kindCommit   kind = 1
	kindTree     kind = 2
	kindBlob     kind = 3
	kindTag      kind = 4
	kindOfsDelta kind = 6
	kindRefDelta kind = 7
)

const (
	indexMagic   = "\xfftOc\x00\x00\x00\x02"
	indexIDsAt   = len(indexMagic) + 256*4
	packHeader   = 12
	largeOffsets = 1 << 31
)

var errDamaged = errors.New("it is damaged")

// pack is one pack and its index.
type pack struct {
	path   string // less .pack and .idx
	data   *os.File
	size   int64
	file   *os.File
	index  io.ReaderAt
	fanout [256]int
	idSize int
}

func openRegular(path string) (*os.File, int64, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, errors.Join(cmp.Or(err, gitrepo.ErrNotRegular), f.Close())
	}
	return f, info.Size(), nil
}

func openPack(path string, format gitrepo.Format) (_ *pack, err error) {
	p := &pack{path: path, idSize: format.Size()}
	if p.data, p.size, err = openRegular(path + ".pack"); err != nil {
		return nil, err
	}
	if err := p.openIndex(); err != nil {
		p.close()
		return nil, fmt.Errorf("%s.idx: %w", path, err)
	}
	return p, nil
}

func (p *pack) openIndex() error {
	file, size, err := openRegular(p.path + ".idx")
	if err != nil {
		return err
	}
	p.file, p.index = file, file
	head := p.indexBytes(0, indexIDsAt)
	if string(head[:len(indexMagic)]) != indexMagic {
		return errors.New("it is no index of version 2")
	}
	for i := range p.fanout {
		p.fanout[i] = int(binary.BigEndian.Uint32(head[len(indexMagic)+4*i:]))
	}
	least := int64(indexIDsAt + p.count()*(p.idSize+8) + 2*p.idSize)
	if !slices.IsSorted(p.fanout[:]) || size < least || size > least+8*int64(p.count()) {
		return errDamaged
	}
	return nil
}

func (p *pack) close() {
	_ = p.data.Close()
	_ = p.file.Close()
}

func (p *pack) count() int { return p.fanout[255] }

// indexBytes gives zeros for what cannot be read, which then leads to no object.
func (p *pack) indexBytes(at, n int) []byte {
	b := make([]byte, n)
	_, _ = p.index.ReadAt(b, int64(at))
	return b
}

// loadIndex pays off for a caller who wants most of the objects.
func (p *pack) loadIndex() error {
	if p.index != p.file {
		return nil
	}
	all, err := io.ReadAll(p.file)
	if err == nil {
		p.index = bytes.NewReader(all)
	}
	return err
}

func (p *pack) id(i int) gitrepo.ID { return gitrepo.ID(p.indexBytes(indexIDsAt+i*p.idSize, p.idSize)) }

func (p *pack) offset(i int) int64 {
	table := indexIDsAt + p.count()*(p.idSize+4)
	small := binary.BigEndian.Uint32(p.indexBytes(table+4*i, 4))
	if small < largeOffsets {
		return int64(small)
	}
	return int64(binary.BigEndian.Uint64(p.indexBytes(table+4*p.count()+8*int(small-largeOffsets), 8)))
}

// find returns where an object starts.
func (p *pack) find(id gitrepo.ID) (offset int64, found bool) {
	first, end := 0, p.fanout[id[0]]
	if id[0] > 0 {
		first = p.fanout[id[0]-1]
	}
	i, found := sort.Find(end-first, func(i int) int { return cmp.Compare(id, p.id(first+i)) })
	if !found {
		return 0, false
	}
	return p.offset(first + i), true
}

// entry is the head of one object in a pack.
type entry struct {
	kind   kind
	size   int64 // of what its data inflates to
	base   int64 // where the object starts that it is a delta of
	dataAt int64
}

func (p *pack) entryAt(offset int64) (e entry, err error) {
	var buf [64]byte
	n, err := p.data.ReadAt(buf[:], offset)
	if n < p.idSize { // each is followed by a hash at least
		return e, cmp.Or(err, errDamaged)
	}
	e.kind, e.size = kind(buf[0]>>4&7), int64(buf[0]&15)
	at := 1
	for shift := 4; buf[at-1]&0x80 != 0 && shift < 60; shift += 7 {
		e.size |= int64(buf[at]&0x7f) << shift
		at++
	}
	switch e.kind {
	case kindOfsDelta:
		back := int64(buf[at] & 0x7f)
		for at++; buf[at-1]&0x80 != 0 && back < offset; at++ {
			back = (back+1)<<7 | int64(buf[at]&0x7f)
		}
		e.base = offset - back
	case kindRefDelta:
		e.base, _ = p.find(gitrepo.ID(buf[at : at+p.idSize]))
		at += p.idSize
	}
	if e.isDelta() && (e.base < packHeader || e.base == offset) {
		return e, errDamaged
	}
	e.dataAt = offset + int64(at)
	return e, nil
}

func (e entry) isDelta() bool { return e.kind == kindOfsDelta || e.kind == kindRefDelta }

// packed is one object of a pack.
type packed struct {
	id     gitrepo.ID
	offset int64
	kind   kind // of the object, though it be a delta
	base   int32
}

// maxDepth is past git's limit on a chain of deltas.
const maxDepth = 5000

// objects lists them as they lie in the pack. The base of one that is no delta is negative.
func (p *pack) objects() ([]packed, error) {
	if err := p.loadIndex(); err != nil {
		return nil, err
	}
	all := make([]packed, p.count())
	for i := range all {
		all[i] = packed{id: p.id(i), offset: p.offset(i), base: -1}
	}
	slices.SortFunc(all, func(a, b packed) int { return cmp.Compare(a.offset, b.offset) })
	for i := range all {
		e, err := p.entryAt(all[i].offset)
		if err != nil {
			return nil, err
		}
		if !e.isDelta() {
			all[i].kind = e.kind
			continue
		}
		base, found := slices.BinarySearchFunc(all, e.base, func(o packed, at int64) int { return cmp.Compare(o.offset, at) })
		if !found {
			return nil, errDamaged
		}
		all[i].base = int32(base)
	}
	for i := range all {
		known := i
		for depth := 0; all[known].kind == 0; depth++ {
			if known = int(all[known].base); known < 0 || depth > maxDepth {
				return nil, errDamaged
			}
		}
		all[i].kind = all[known].kind
	}
	return all, nil
}

// from returns the pack's bytes from an offset on, through a buffer.
func (p *pack) from(offset int64, buf *bufio.Reader) *bufio.Reader {
	buf.Reset(io.NewSectionReader(p.data, offset, p.size-offset))
	return buf
}
