package history

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"understudy/executor/internal/shelf"
	"understudy/internal/sys/gitrepo"
)

// repack writes a pack, and its index, that lacks some of p's objects. It copies the others as they are
// compressed, but for a delta of one that is left out, which it writes whole.
func (s *store) repack(ctx context.Context, p *pack, omit idSet, to string) error {
	all, err := p.objects()
	if err != nil {
		return err
	}
	w := &packWriter{store: s, from: p, all: all, omit: omit, buffer: make([]byte, 64<<10)}
	if err := shelf.WriteWhole(to+".pack", 0o444, func(file io.Writer) error { return w.writePack(ctx, file) }); err != nil {
		return err
	}
	return shelf.WriteWhole(to+".idx", 0o444, w.writeIndex)
}

type packWriter struct {
	store  *store
	from   *pack
	all    []packed
	omit   idSet
	buffer []byte

	out     *bufio.Writer
	at      int64
	crc     uint32
	written []writtenObject
	sum     []byte
}

type writtenObject struct {
	id     gitrepo.ID
	offset int64
	crc    uint32
}

func (w *packWriter) Write(p []byte) (int, error) {
	w.at += int64(len(p))
	w.crc = crc32.Update(w.crc, crc32.IEEETable, p)
	return w.out.Write(p)
}

func (w *packWriter) writePack(ctx context.Context, file io.Writer) error {
	hash := w.store.format.New()
	w.out = bufio.NewWriterSize(io.MultiWriter(file, hash), 256<<10)
	var count uint32
	for _, o := range w.all {
		if !w.omit[o.id] {
			count++
		}
	}
	if _, err := w.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count)); err != nil {
		return err
	}
	for i, o := range w.all {
		if w.omit[o.id] {
			continue
		}
		start := w.at
		w.crc = 0
		if err := cmp.Or(ctx.Err(), w.writeObject(i)); err != nil {
			return err
		}
		w.written = append(w.written, writtenObject{o.id, start, w.crc})
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	w.sum = hash.Sum(nil)
	_, err := file.Write(w.sum)
	return err
}

func (w *packWriter) writeObject(i int) error {
	o := w.all[i]
	if o.base >= 0 && w.omit[w.all[o.base].id] {
		return w.writeWhole(o)
	}
	e, err := w.from.entryAt(o.offset)
	if err != nil {
		return err
	}
	head := entryHead(e.kind, e.size)
	if e.isDelta() { // by its base's id, since offsets move
		head = append(entryHead(kindRefDelta, e.size), w.all[o.base].id...)
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	end := w.from.size - int64(w.from.idSize)
	if i+1 < len(w.all) {
		end = w.all[i+1].offset
	}
	if end < e.dataAt {
		return errDamaged
	}
	_, err = io.CopyBuffer(w, io.NewSectionReader(w.from.data, e.dataAt, end-e.dataAt), w.buffer)
	return err
}

func (w *packWriter) writeWhole(o packed) error {
	content, err := w.store.readPacked(w.from, o.offset, 0)
	if err != nil {
		return err
	}
	_, err = w.Write(append(entryHead(o.kind, int64(len(content))), deflate(content)...))
	return err
}

func entryHead(k kind, size int64) []byte {
	first := byte(k)<<4 | byte(size&15)
	if size < 16 {
		return []byte{first}
	}
	return binary.AppendUvarint([]byte{first | 0x80}, uint64(size>>4))
}

func deflate(content []byte) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(content) // into memory
	_ = w.Close()
	return packed.Bytes()
}

func (w *packWriter) writeIndex(file io.Writer) error {
	slices.SortFunc(w.written, func(a, b writtenObject) int { return cmp.Compare(a.id, b.id) })
	var fanout, ids, crcs, offsets, large []byte
	for first, upTo := 0, 0; first < 256; first++ {
		for upTo < len(w.written) && int(w.written[upTo].id[0]) == first {
			upTo++
		}
		fanout = binary.BigEndian.AppendUint32(fanout, uint32(upTo))
	}
	for _, o := range w.written {
		ids = append(ids, o.id...)
		crcs = binary.BigEndian.AppendUint32(crcs, o.crc)
		small := uint32(o.offset)
		if o.offset >= largeOffsets {
			small = largeOffsets | uint32(len(large)/8)
			large = binary.BigEndian.AppendUint64(large, uint64(o.offset))
		}
		offsets = binary.BigEndian.AppendUint32(offsets, small)
	}
	index := slices.Concat([]byte(indexMagic), fanout, ids, crcs, offsets, large, w.sum)
	hash := w.store.format.New()
	hash.Write(index)
	_, err := file.Write(hash.Sum(index))
	return err
}
