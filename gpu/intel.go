package gpu

import (
	"encoding/binary"
	"slices"
	"strings"
)

// Intel's drivers keep a card's memory out of sysfs. Each tells it to a query on the render node, as a list of regions.

// regionsStart is the size of what comes before the regions, by driver. It begins with their count.
var regionsStart = map[string]int{"xe": 8, "i915": 16}

// region has one layout in xe_drm.h and in i915_drm.h.
type region struct {
	Class uint16
	_     [6]byte
	Bytes uint64
	_     [72]byte // among them the bytes in use, which only a privileged process is sure to be told
}

// onCard is the class of a region that is not the system's memory.
const onCard = 1

// intelMemory returns a card's own megabytes, or nil if its driver does not tell them.
func (h Host) intelMemory(c Card) *int64 {
	query := h.regions
	if query == nil {
		query = queryRegions
	}
	start, known := regionsStart[c.Driver]
	node := slices.IndexFunc(c.Nodes, func(path string) bool { return strings.HasPrefix(path, "/dev/dri/renderD") })
	if !known || node < 0 {
		return nil
	}
	answer, err := query(h.path(c.Nodes[node]), c.Driver)
	if err != nil || len(answer) < start {
		return nil
	}
	rest := answer[start:]
	var total uint64
	for range binary.NativeEndian.Uint32(answer) {
		var r region
		n, err := binary.Decode(rest, binary.NativeEndian, &r)
		if err != nil {
			return nil
		}
		rest = rest[n:]
		if r.Class == onCard {
			total += r.Bytes
		}
	}
	if total == 0 {
		return nil
	}
	return new(int64(total >> 20))
}
