package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"understudy/internal/text"
)

// readClients returns the processes on each card by its slot, from the kernel's drm-usage-stats.
func (h Host) readClients() (map[string][]Process, error) {
	using, closed := map[string][]Process{}, 0
	if _, err := os.Stat(h.path("dev/dri")); err != nil {
		return using, nil //nolint:nilerr // there is no node to hold
	}
	entries, err := os.ReadDir(h.path("proc"))
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			fds, err := os.ReadDir(h.path("proc", e.Name(), "fd"))
			if errors.Is(err, fs.ErrPermission) && h.text("proc", e.Name(), "cmdline") != "" {
				closed++
			}
			h.addClient(using, pid, fds)
		}
	}
	if err == nil && closed > 0 {
		err = fmt.Errorf("other users have %s that only root can look into", text.Count(closed, "program"))
	}
	return using, err
}

func (h Host) addClient(using map[string][]Process, pid int, fds []fs.DirEntry) {
	dir := "proc/" + strconv.Itoa(pid)
	var seen []string
	for _, fd := range fds {
		if target, _ := os.Readlink(h.path(dir, "fd", fd.Name())); !strings.HasPrefix(target, "/dev/dri/") {
			continue
		}
		info := h.text(dir, "fdinfo", fd.Name())
		slot := field(info, "drm-pdev")
		client := slot + field(info, "drm-client-id") // a copied descriptor is the same client
		if slot == "" || slices.Contains(seen, client) {
			continue
		}
		if seen = append(seen, client); len(using[slot]) == 0 || using[slot][len(using[slot])-1].PID != pid {
			using[slot] = append(using[slot], Process{PID: pid})
		}
		resident := cmp.Or(field(info, "drm-resident-vram"), field(info, "drm-memory-vram"), field(info, "drm-resident-vram0"), field(info, "drm-resident-local0"))
		if size, err := units.RAMInBytes(resident); err == nil {
			p := &using[slot][len(using[slot])-1]
			p.UsedMB = new(*cmp.Or(p.UsedMB, new(int64(0))) + size>>20)
		}
	}
}
