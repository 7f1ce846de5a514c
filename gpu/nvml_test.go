//go:build linux && cgo

package gpu

import (
	"math"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/dgxa100"
	fake "github.com/NVIDIA/go-nvml/pkg/nvml/mock/server"

	. "understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

// mockNVML has the GeForce first and the Tesla second. Of the rest, one has fallen off the bus and the others are unknown to sysfs.
func mockNVML() (*fake.Server, []*fake.Device) {
	server := dgxa100.New()
	var devices []*fake.Device
	for i, bus := range []uint32{0x41, 0x03, 0xe1, 0xe2} {
		d := server.Devices[i].(*fake.Device)
		d.GetPciInfoFunc = func() (nvml.PciInfo, nvml.Return) { return nvml.PciInfo{Bus: bus}, nvml.SUCCESS }
		d.GetComputeRunningProcessesFunc = func() ([]nvml.ProcessInfo, nvml.Return) { return nil, nvml.SUCCESS }
		d.GetGraphicsRunningProcessesFunc = d.GetComputeRunningProcessesFunc
		d.GetMemoryInfo_v2Func = func() (nvml.Memory_v2, nvml.Return) { return nvml.Memory_v2{}, nvml.ERROR_NOT_SUPPORTED }
		devices = append(devices, d)
	}
	devices[3].GetPciInfoFunc = func() (nvml.PciInfo, nvml.Return) { return nvml.PciInfo{}, nvml.ERROR_GPU_IS_LOST }
	server.DeviceGetCountFunc = func() (int, nvml.Return) { return len(devices), nvml.SUCCESS }
	return server, devices
}

func on(root string, lib nvml.Interface) Host {
	return Host{Root: root, nvml: func() ([]Card, error) { return nvmlCards(lib) }}
}

func TestNVMLIsJoinedByPCIAddress(t *testing.T) {
	server, devices := mockNVML()
	devices[1].GetMemoryInfoFunc = func() (nvml.Memory, nvml.Return) {
		return nvml.Memory{Total: 16 << 30, Used: 1 << 30, Free: 15 << 30}, nvml.SUCCESS
	}
	devices[1].GetComputeRunningProcessesFunc = func() ([]nvml.ProcessInfo, nvml.Return) {
		return []nvml.ProcessInfo{{Pid: 9, UsedGpuMemory: 1 << 30}, {Pid: 10, UsedGpuMemory: math.MaxUint64}}, nvml.SUCCESS
	}
	devices[2].GetMemoryInfoFunc = func() (nvml.Memory, nvml.Return) { return nvml.Memory{}, nvml.ERROR_NOT_SUPPORTED }
	h := on(Mixed(t, Tree{"proc/9/comm": "vllm\n"}), server)
	inv := h.Discover(t.Context())
	tesla, geforce, unified := inv.Cards[1], inv.Cards[3], inv.Cards[6]
	Equal(t, []any{*tesla.TotalMB, *tesla.FreeMB, tesla.Nodes, *geforce.TotalMB, *geforce.CardN, geforce.UUID, unified.Integrated},
		[]any{int64(16384), int64(15360), []string{"/dev/nvidia1"}, int64(40960), 4, devices[0].UUID, true})
	Equal(t, tesla.Processes, []Process{{9, "vllm", new(int64(1024))}, {PID: 10}})
	WantText(t, inv.Unread[0], "NVML's device 3: ERROR_GPU_IS_LOST")

	server.InitFunc = func() nvml.Return { return nvml.ERROR_LIB_RM_VERSION_MISMATCH }
	inv = h.Discover(t.Context())
	WantText(t, inv.Unread[0], "NVML did not start", "VERSION_MISMATCH")
	Equal(t, []any{len(inv.Cards), inv.Cards[1].UUID}, []any{6, TeslaUUID})
}

func TestReservedMemoryIsNotInUse(t *testing.T) {
	server, devices := mockNVML()
	devices[0].GetMemoryInfoFunc = func() (nvml.Memory, nvml.Return) {
		return nvml.Memory{Total: 1000 << 20, Used: 400 << 20, Free: 600 << 20}, nvml.SUCCESS
	}
	devices[0].GetMemoryInfo_v2Func = func() (nvml.Memory_v2, nvml.Return) {
		return nvml.Memory_v2{Total: 1000 << 20, Reserved: 390 << 20, Used: 10 << 20, Free: 600 << 20}, nvml.SUCCESS
	}
	figures := func() []int64 {
		cards, _ := nvmlCards(server) // one has fallen off the bus
		return []int64{*cards[0].TotalMB, *cards[0].UsedMB, *cards[0].FreeMB}
	}
	Equal(t, figures(), []int64{1000, 10, 600})
	server.LookupSymbolFunc = func(string) error { return errNoNVML } // to make the call then would end the process
	Equal(t, figures(), []int64{1000, 400, 600})
}

func TestAMIGSliceIsLentWithItsCapabilities(t *testing.T) {
	server, devices := mockNVML()
	devices[1].MigMode = nvml.DEVICE_MIG_ENABLE
	devices[1].GetMaxMigDeviceCountFunc = func() (int, nvml.Return) { return 7, nvml.SUCCESS }
	devices[1].GetMigDeviceHandleByIndexFunc = func(i int) (nvml.Device, nvml.Return) {
		if i != 2 {
			return nil, nvml.ERROR_NOT_FOUND
		}
		return &mock.Device{
			GetUUIDFunc:              func() (string, nvml.Return) { return "MIG-1234", nvml.SUCCESS },
			GetNameFunc:              func() (string, nvml.Return) { return "1g.5gb", nvml.SUCCESS },
			GetGpuInstanceIdFunc:     func() (int, nvml.Return) { return 3, nvml.SUCCESS },
			GetComputeInstanceIdFunc: func() (int, nvml.Return) { return 0, nvml.SUCCESS },
			GetMemoryInfoFunc:        func() (nvml.Memory, nvml.Return) { return nvml.Memory{Total: 5 << 30}, nvml.SUCCESS },
		}, nvml.SUCCESS
	}
	const instance = "proc/driver/nvidia/capabilities/gpu1/mig/gi3/"
	h := on(Mixed(t, Tree{
		instance + "access": "DeviceFileMinor: 165\nDeviceFileMode: 292\n", instance + "ci0/access": "DeviceFileMinor: 166\nDeviceFileMode: 292\n",
		capNode + "165": Link + "/dev/null", capNode + "166": Link + "/dev/null",
	}), server)
	_, err := h.Lend(t.Context(), []string{Tesla})
	WantError(t, err, "split by MIG", "MIG-1234")
	loan, err := h.Lend(t.Context(), []string{"MIG-1234"})
	Check(t, err)
	WantText(t, strings.Join(nodesOf(loan), " "), "/dev/nvidia1 "+capNode+"165 "+capNode+"166")

	server.LookupSymbolFunc = func(string) error { return errNoNVML } // a driver from before MIG
	Equal(t, len(h.Discover(t.Context()).Cards[1].MIG), 0)
}
