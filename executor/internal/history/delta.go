package history

import (
	"encoding/binary"

	"understudy/internal/sys/bounded"
)

// patch applies a delta: two sizes, and then orders to copy from the base or to insert.
func patch(base, delta []byte) ([]byte, error) {
	var size uint64
	for range 2 {
		value, n := binary.Uvarint(delta)
		if n <= 0 {
			return nil, errDamaged
		}
		size, delta = value, delta[n:]
	}
	if size > maxObjectBytes {
		return nil, bounded.TooLarge("an object", maxObjectBytes)
	}
	out := make([]byte, 0, size)
	for len(delta) > 0 {
		var piece []byte
		if piece, delta = nextPiece(base, delta); piece == nil || len(piece) > cap(out)-len(out) {
			return nil, errDamaged
		}
		out = append(out, piece...)
	}
	if len(out) < cap(out) {
		return nil, errDamaged
	}
	return out, nil
}

// nextPiece carries out one order, and gives nil for one that is wrong.
func nextPiece(base, delta []byte) (piece, rest []byte) {
	order, rest := delta[0], delta[1:]
	if order&0x80 == 0 {
		if order == 0 || int(order) > len(rest) {
			return nil, nil
		}
		return rest[:order], rest[order:]
	}
	var fields [8]byte // the offset, and then the length; the order says which of their bytes follow
	for i := range 7 {
		if order&(1<<i) != 0 && len(rest) > 0 {
			fields[i], rest = rest[0], rest[1:]
		}
	}
	offset, length := int64(binary.LittleEndian.Uint32(fields[:])), int64(binary.LittleEndian.Uint32(fields[4:]))
	if length == 0 {
		length = 1 << 16
	}
	if offset+length > int64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+length], rest
}
