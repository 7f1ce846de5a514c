package docker

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"

	"understudy/executor/internal/core"
	"understudy/internal/sys/inode"
)

// lend asks the engine for the cards. With the host's own programs the driver's files are there
// already, so the nodes will do. An image needs the engine to add them, by CDI or by NVIDIA's hook.
func (r *runtime) lend(b core.Blueprint, to *container.HostConfig) {
	loan, byEngine := b.Loan, b.Image != nil
	switch {
	case byEngine && len(loan.CDI) > 0 && len(r.engine.About.CDISpecDirs) > 0:
		to.DeviceRequests = []container.DeviceRequest{{Driver: "cdi", DeviceIDs: loan.CDI}}
	case byEngine && len(loan.NVIDIA) > 0 && r.engine.IsPodman(): // it knows only CDI, and takes such a name for a device
		for _, uuid := range loan.NVIDIA {
			to.Devices = append(to.Devices, container.DeviceMapping{PathOnHost: "nvidia.com/gpu=" + uuid})
		}
	case byEngine && len(loan.NVIDIA) > 0:
		to.DeviceRequests = []container.DeviceRequest{{DeviceIDs: loan.NVIDIA, Capabilities: [][]string{{"gpu"}}}}
	}
	for _, d := range loan.Devices {
		byCDI := len(to.DeviceRequests) > 0 && to.DeviceRequests[0].Driver == "cdi"
		if !byCDI && (!byEngine || !strings.HasPrefix(d.Path, "/dev/nvidia")) {
			to.Devices = append(to.Devices, container.DeviceMapping{PathOnHost: d.HostPath, PathInContainer: d.Path, CgroupPermissions: "rw"})
		}
		// A render node is open only to its group.
		if info, err := os.Stat(d.HostPath); err == nil && info.Mode().Perm()&0o006 != 0o006 && !r.engine.Has("rootless") {
			if group := fmt.Sprint(inode.Of(info).GID); group != "0" && !slices.Contains(to.GroupAdd, group) {
				to.GroupAdd = append(to.GroupAdd, group)
			}
		}
	}
}
