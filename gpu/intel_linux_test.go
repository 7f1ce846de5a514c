package gpu

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"unsafe"

	. "understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

// regionList lays out the system's memory and two tiles of 6 GiB, by the offsets of the kernel's headers.
func regionList(header int) []byte {
	const each = 88
	list := make([]byte, header+3*each)
	binary.NativeEndian.PutUint32(list, 3)
	for i, gib := range []uint64{64, 6, 6} {
		region := list[header+i*each:]
		binary.NativeEndian.PutUint16(region, uint16(min(i, 1)))
		binary.NativeEndian.PutUint64(region[8:], gib<<30)
	}
	return list
}

func TestAnIntelCardsMemoryIsAskedOfItsDriver(t *testing.T) {
	for _, c := range []struct {
		driver string
		answer []byte
		want   *int64
	}{
		{"xe", regionList(8), new(int64(12288))},
		{"i915", regionList(16), new(int64(12288))},
		{"xe", regionList(8)[:200], nil},
		{"vfio-pci", regionList(8), nil},
	} {
		h := Host{Root: Mixed(t, Tree{"sys/bus/pci/devices/" + Arc + "/driver": Link + "../../../bus/pci/drivers/" + c.driver})}
		h.regions = func(node, driver string) ([]byte, error) {
			if node != h.Root+"/dev/dri/renderD131" || driver != c.driver {
				return nil, os.ErrNotExist
			}
			return c.answer, nil
		}
		inv := h.Discover(t.Context())
		Equal(t, inv.Cards[2].TotalMB, c.want)
		Equal(t, strings.Contains(strings.Join(inv.Unread, "\n"), "the memory of "+Arc), c.want == nil)
	}
}

// An ioctl's number holds the size of its struct.
func TestTheRequestsHaveTheKernelsSizes(t *testing.T) {
	drm := func(command, size uintptr) uintptr { return 3<<30 | size<<16 | 'd'<<8 | (0x40 + command) }
	Equal(t, drm(0x00, unsafe.Sizeof(xeRequest{})), xeDeviceQuery)
	Equal(t, drm(0x39, unsafe.Sizeof(i915Request{})), i915Query)
	Equal(t, unsafe.Sizeof(i915Item{}), 24)
}
