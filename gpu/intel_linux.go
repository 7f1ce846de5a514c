package gpu

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The ioctls, and in each the number of the query for regions of memory.
const (
	xeDeviceQuery = 0xc0286440
	xeRegions     = 1
	i915Query     = 0xc0106479
	i915Regions   = 4
)

// xeRequest is struct drm_xe_device_query.
type xeRequest struct {
	_           uint64
	query, size uint32
	data        uint64
	_           [2]uint64
}

// i915Request is struct drm_i915_query.
type i915Request struct {
	count, _ uint32
	items    uint64
}

// i915Item is struct drm_i915_query_item.
type i915Item struct {
	query  uint64
	length int32 // if negative, an error's number
	_      uint32
	data   uint64
}

// queryRegions returns a driver's list of regions. Asked with no room, a driver says how much it needs.
func queryRegions(node, driver string) ([]byte, error) {
	f, err := os.Open(node)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	ask := askXe
	if driver == "i915" {
		ask = askI915
	}
	size, err := ask(f, nil)
	if err != nil {
		return nil, err
	}
	answer := make([]byte, size)
	_, err = ask(f, answer)
	return answer, err
}

func askXe(f *os.File, answer []byte) (size int, err error) {
	var held runtime.Pinner
	defer held.Unpin()
	request := xeRequest{query: xeRegions, size: uint32(len(answer)), data: address(&held, unsafe.SliceData(answer))}
	err = ioctl(f, xeDeviceQuery, unsafe.Pointer(&request))
	return int(request.size), err
}

func askI915(f *os.File, answer []byte) (size int, err error) {
	var held runtime.Pinner
	defer held.Unpin()
	item := &i915Item{query: i915Regions, length: int32(len(answer)), data: address(&held, unsafe.SliceData(answer))}
	request := i915Request{count: 1, items: address(&held, item)}
	if err := ioctl(f, i915Query, unsafe.Pointer(&request)); err != nil {
		return 0, err
	}
	if item.length < 0 {
		return 0, unix.Errno(-item.length)
	}
	return int(item.length), nil
}

// address returns a pointer as the kernel takes it, and keeps what it points to in place.
func address[T any](held *runtime.Pinner, p *T) uint64 {
	if p != nil {
		held.Pin(p)
	}
	return uint64(uintptr(unsafe.Pointer(p)))
}

func ioctl(f *os.File, number uintptr, request unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), number, uintptr(request)); errno != 0 {
		return errno
	}
	return nil
}
