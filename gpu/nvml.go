//go:build linux && cgo

package gpu

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func readNVML() ([]Card, error) { return nvmlCards(nvml.New()) }

// nvmlCards returns the cards that answer, and an error for those that do not.
// A call that the driver lacks would end the process, so the newer ones are looked up first.
func nvmlCards(lib nvml.Interface) (cards []Card, err error) {
	if ret := lib.Init(); ret == nvml.ERROR_LIBRARY_NOT_FOUND {
		return nil, errNoNVML
	} else if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML did not start: %s", ret.String())
	}
	defer lib.Shutdown() //nolint:errcheck // all has been read
	count, ret := lib.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML could not count them: %s", ret.String())
	}
	version, _ := lib.SystemGetDriverVersion()
	for i := range count {
		var pci nvml.PciInfo
		device, ret := lib.DeviceGetHandleByIndex(i)
		if ret == nvml.SUCCESS {
			pci, ret = device.GetPciInfo()
		}
		if ret != nvml.SUCCESS {
			err = errors.Join(err, fmt.Errorf("NVML's device %d: %s", i, ret.String()))
			continue
		}
		c := Card{Vendor: NVIDIA, Driver: "nvidia", DriverVersion: version, Slot: fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device)}
		if lib.Extensions().LookupSymbol("nvmlDeviceGetMigMode") == nil {
			c.MIG = migSlices(device)
		}
		err = errors.Join(err, describe(device, &c))
		if c.UsedMB != nil && lib.Extensions().LookupSymbol("nvmlDeviceGetMemoryInfo_v2") == nil {
			leaveOutReserved(device, &c)
		}
		cards = append(cards, c)
	}
	return cards, err
}

func describe(device nvml.Device, c *Card) (err error) {
	c.Name, _ = device.GetName()
	c.UUID, _ = device.GetUUID()
	if minor, ret := device.GetMinorNumber(); ret == nvml.SUCCESS {
		c.Nodes = []string{nvidiaNode + strconv.Itoa(minor)}
	}
	switch memory, ret := device.GetMemoryInfo(); ret {
	case nvml.SUCCESS:
		c.TotalMB, c.UsedMB, c.FreeMB = megabytesOf(memory.Total), megabytesOf(memory.Used), megabytesOf(memory.Free)
	case nvml.ERROR_NOT_SUPPORTED: // as on a GB10
		c.Integrated = true
	default:
		err = fmt.Errorf("the memory of %s: %s", c.Slot, ret.String())
	}
	compute, ret := device.GetComputeRunningProcesses()
	if ret != nvml.SUCCESS {
		err = errors.Join(err, fmt.Errorf("the processes on %s: %s", c.Slot, ret.String()))
	}
	graphics, _ := device.GetGraphicsRunningProcesses() // a card for compute has none
	for _, p := range slices.Concat(compute, graphics) {
		if !slices.ContainsFunc(c.Processes, func(other Process) bool { return other.PID == int(p.Pid) }) {
			c.Processes = append(c.Processes, Process{PID: int(p.Pid), UsedMB: megabytesOf(p.UsedGpuMemory)})
		}
	}
	return err
}

// leaveOutReserved corrects the first form of the call, which counts what the driver sets aside as in use.
func leaveOutReserved(device nvml.Device, c *Card) {
	if memory, ret := device.GetMemoryInfo_v2(); ret == nvml.SUCCESS {
		c.UsedMB, c.FreeMB = megabytesOf(memory.Used), megabytesOf(memory.Free)
	}
}

func migSlices(device nvml.Device) (all []Slice) {
	if mode, _, ret := device.GetMigMode(); ret != nvml.SUCCESS || mode != nvml.DEVICE_MIG_ENABLE {
		return nil
	}
	most, _ := device.GetMaxMigDeviceCount()
	for i := range most {
		part, ret := device.GetMigDeviceHandleByIndex(i)
		if ret != nvml.SUCCESS { // that place is free
			continue
		}
		var s Slice
		s.UUID, _ = part.GetUUID()
		s.Name, _ = part.GetName()
		s.gpuInstance, _ = part.GetGpuInstanceId()
		s.computeInstance, _ = part.GetComputeInstanceId()
		if memory, ret := part.GetMemoryInfo(); ret == nvml.SUCCESS {
			s.TotalMB = megabytesOf(memory.Total)
		}
		all = append(all, s)
	}
	return all
}

func megabytesOf(bytes uint64) *int64 {
	if bytes == math.MaxUint64 { // NVML_VALUE_NOT_AVAILABLE
		return nil
	}
	return new(int64(bytes >> 20))
}
