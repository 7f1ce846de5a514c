package gitrepo

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"understudy/internal/sys/fault"
)

// The format is that of gitformat-index(5). go-git reads no split, sparse or SHA-256 index.

// Entry is one file of an index.
type Entry struct {
	Name string
	ID   ID

	stat  string // ten numbers of four bytes
	flags uint32 // the extended ones are the upper half
}

const (
	statBytes = 40

	flagExtended     = 0x4000
	flagSkipWorktree = 0x4000 << 16
	nameLengthMask   = 0xfff
	stageMask        = 0x3000
)

func (e Entry) number(i int) uint32 { return binary.BigEndian.Uint32([]byte(e.stat[4*i : 4*i+4])) }

func (e Entry) time(i int) time.Time { return time.Unix(int64(e.number(i)), int64(e.number(i+1))) }

// Changed returns the file's change time as git last saw it, in Unix seconds.
func (e Entry) Changed() int64 { return int64(e.number(0)) }

// ChangedAt is Changed, to the nanosecond.
func (e Entry) ChangedAt() time.Time { return e.time(0) }

// Size returns the lower half of the file's size.
func (e Entry) Size() int64 { return int64(e.number(9)) }

// Inode returns the lower half of the file's inode number.
func (e Entry) Inode() uint32 { return e.number(5) }

// Mode returns git's mode of the file.
func (e Entry) Mode() Mode { return Mode(e.number(6)) }

// Flags returns its stage, and marks such as intent-to-add.
func (e Entry) Flags() uint32 { return e.flags }

var errDamaged = errors.New("it is damaged")

// cursor reads from the front of some bytes. Past their end it gives zeros, and notes that.
type cursor struct {
	rest  string
	short bool
}

func (c *cursor) take(n int) string {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = "", true
		return strings.Repeat("\x00", min(max(n, 0), statBytes))
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) number(bytes int) (n uint64) {
	for _, b := range []byte(c.take(bytes)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (c *cursor) untilNUL() string {
	text := c.take(strings.IndexByte(c.rest, 0))
	c.take(1)
	return text
}

// offset reads the numbers of varying length that version 4 has.
func (c *cursor) offset() (n uint64) {
	for {
		b := c.number(1)
		n |= b & 0x7f
		if b&0x80 == 0 {
			return n
		}
		n = (n + 1) << 7
	}
}

// decodeIndex takes the other half of a split index from read.
func decodeIndex(content []byte, format Format, read func(name string) ([]byte, error)) (*Index, error) {
	c := &cursor{rest: string(content[:max(len(content)-format.Size(), 0)])}
	signature, version, count := c.take(4), c.number(4), c.number(4)
	if signature != "DIRC" || version < 2 || version > 4 {
		return nil, errors.New("it is no index of version 2, 3 or 4")
	}
	x := &Index{format: format}
	previous, nameBytes := "", 0
	for ; count > 0 && !c.short; count-- {
		e := c.entry(format, version, previous)
		x.Entries, previous = append(x.Entries, e), e.Name
		if nameBytes += len(e.Name); nameBytes > maxIndexBytes { // in version 4, a small file can stand for any amount
			return nil, fault.OverLimit.Errorf("its names are past the limit of %d MiB", maxIndexBytes>>20)
		}
	}
	for c.rest != "" {
		name := c.take(4)
		body := c.take(int(c.number(4)))
		switch {
		case c.short:
		case name == "TREE":
			x.trees = body
		case name == "sdir":
			x.sparse = true
		case name == "link" && read != nil:
			if err := x.joinShared(&cursor{rest: body}, read); err != nil {
				return nil, err
			}
		case name[0] < 'A' || name[0] > 'Z':
			return nil, fmt.Errorf("it needs the extension %q", name)
		}
	}
	if c.short {
		return nil, errDamaged
	}
	slices.SortStableFunc(x.Entries, func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.flags&stageMask, b.flags&stageMask))
	})
	return x, nil
}

func (c *cursor) entry(format Format, version uint64, previous string) (e Entry) {
	before := len(c.rest)
	e.stat = c.take(statBytes)
	e.ID = ID(c.take(format.Size()))
	e.flags = uint32(c.number(2))
	if e.flags&flagExtended != 0 {
		e.flags |= uint32(c.number(2)) << 16
	}
	e.flags &^= flagExtended | nameLengthMask
	if version == 4 {
		dropped := min(c.offset(), uint64(len(previous)))
		e.Name = previous[:len(previous)-int(dropped)] + c.untilNUL()
		return e
	}
	e.Name = c.untilNUL()
	c.take((len(c.rest) - before) & 7) // each fills a multiple of eight bytes
	return e
}

// joinShared applies the entries of a split index to those of its shared file.
func (x *Index) joinShared(link *cursor, read func(name string) ([]byte, error)) error {
	id := ID(link.take(x.format.Size()))
	if strings.Trim(string(id), "\x00") == "" {
		return nil
	}
	content, err := read("sharedindex." + id.String())
	if err != nil {
		return err
	}
	shared, err := decodeIndex(content, x.format, nil)
	if err != nil {
		return err
	}
	deleted := link.bitmap(len(shared.Entries))
	replaced := link.bitmap(len(shared.Entries))
	var joined []Entry
	for i, e := range shared.Entries {
		if replaced[i] {
			if len(x.Entries) == 0 {
				return errDamaged
			}
			x.Entries[0].Name = e.Name
			e, x.Entries = x.Entries[0], x.Entries[1:]
		}
		if !deleted[i] {
			joined = append(joined, e)
		}
	}
	x.Entries = append(joined, x.Entries...)
	return nil
}

// bitmap reads the first size bits of an EWAH bitmap: runs of equal words, each followed by some words as they are.
func (c *cursor) bitmap(size int) []bool {
	set := make([]bool, size)
	c.take(4)
	words := &cursor{rest: c.take(8 * int(c.number(4)))}
	c.take(4)
	for at := 0; words.rest != "" && at < size; {
		marker := words.number(8)
		runEnd := at + 64*int(min(marker>>1&0xffffffff, uint64(size)))
		for ; at < runEnd && at < size; at++ {
			set[at] = marker&1 != 0
		}
		for literals := marker >> 33; literals > 0 && words.rest != ""; literals-- {
			for word := words.number(8); word != 0; word &= word - 1 {
				if i := at + bits.TrailingZeros64(word); i < size {
					set[i] = true
				}
			}
			at += 64
		}
	}
	return set
}

// Encode returns the index as one file, in which git is to pass over the work tree's files that skip selects.
func (x *Index) Encode(skip func(name string) bool) []byte {
	out := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x03"), uint32(len(x.Entries)))
	for _, e := range x.Entries {
		start, flags := len(out), e.flags|uint32(min(len(e.Name), nameLengthMask))
		if skip(e.Name) {
			flags |= flagSkipWorktree
		}
		out = append(append(out, e.stat...), e.ID...)
		if extended := uint16(flags >> 16); extended != 0 {
			out = binary.BigEndian.AppendUint16(out, uint16(flags|flagExtended))
			out = binary.BigEndian.AppendUint16(out, extended)
		} else {
			out = binary.BigEndian.AppendUint16(out, uint16(flags))
		}
		out = append(out, e.Name...)
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	if x.trees != "" {
		out = binary.BigEndian.AppendUint32(append(out, "TREE"...), uint32(len(x.trees)))
		out = append(out, x.trees...)
	}
	if x.sparse {
		out = append(out, "sdir\x00\x00\x00\x00"...)
	}
	sum := x.format.New()
	sum.Write(out)
	return sum.Sum(out)
}
