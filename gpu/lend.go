package gpu

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"tags.cncf.io/container-device-interface/pkg/cdi"

	"understudy/internal/sys/inode"
	"understudy/internal/text/lazy"
)

// Loan is what a container needs to use some cards, and no others.
type Loan struct {
	IDs      []string // each one's UUID or, with none, its PCI address
	Devices  []Device
	Mounts   []specs.Mount // the driver's files, to be bound read-only
	Env      []string
	Warnings []string

	// For an engine that can set a container up by itself.
	CDI    []string // set only if a CDI spec covers every card
	NVIDIA []string // the UUIDs of NVIDIA's
}

// Device is a device node, and the host's own.
type Device struct {
	specs.LinuxDevice
	HostPath string
}

// Lend describes the cards with these PCI addresses or UUIDs, by a CDI spec where one has just that card.
// A spec's hooks are never run, and its sockets never shown.
func (h Host) Lend(ctx context.Context, ids []string) (Loan, error) {
	l := &lending{Host: h, inventory: h.Discover(ctx)}
	var dirs []string
	for _, dir := range cdi.DefaultSpecDirs {
		dirs = append(dirs, h.path(dir))
	}
	l.specs, _ = cdi.NewCache(cdi.WithAutoRefresh(false), cdi.WithSpecDirs(dirs...)) // it never fails; a bad spec is left out
	for _, id := range ids {
		card, slice, err := l.inventory.Find(id)
		if err == nil {
			err = l.add(card, slice)
		}
		if err != nil {
			return Loan{}, err
		}
	}
	inWSL := slices.ContainsFunc(l.Devices, func(d Device) bool { return d.Path == wslNode })
	if inWSL && len(l.IDs) < len(l.inventory.Cards) {
		return Loan{}, fmt.Errorf("WSL2 has one device for all %d cards, so a container gets all or none; name them all", len(l.inventory.Cards))
	}
	if len(l.CDI) < len(l.IDs) {
		l.CDI = nil
	}
	return l.Loan, nil
}

type lending struct {
	Host
	Loan
	inventory Inventory
	specs     *cdi.Cache
}

// ownNode is the one by which a card computes. Its cardN, which drives the screen, is not lent.
func ownNode(c Card) string {
	prefix := "/dev/dri/renderD"
	if c.Driver == "nvidia" {
		prefix = nvidiaNode
	}
	if i := slices.IndexFunc(c.Nodes, func(node string) bool { return strings.HasPrefix(node, prefix) }); i >= 0 {
		return c.Nodes[i]
	}
	return ""
}

func (l *lending) add(card Card, slice *Slice) error {
	if _, err := os.Stat(l.path(wslNode)); err == nil {
		return l.addInWSL(card)
	}
	id, needed := cmp.Or(card.UUID, card.Slot), []string{ownNode(card)}
	if needed[0] == "" {
		return fmt.Errorf("%s at %s has no device node to lend; load its driver", card.Name, card.Slot)
	} else if slice == nil && len(card.MIG) > 0 {
		return fmt.Errorf("%s at %s is split by MIG; name one of its slices, such as %s", card.Name, card.Slot, card.MIG[0].UUID)
	} else if slice != nil {
		id = slice.UUID
		instance := fmt.Sprintf("proc/driver/nvidia/capabilities/gpu%s/mig/gi%d", strings.TrimPrefix(needed[0], nvidiaNode), slice.gpuInstance)
		for _, dir := range []string{instance, fmt.Sprintf("%s/ci%d", instance, slice.computeInstance)} {
			needed = append(needed, capNode+field(l.text(dir, "access"), "DeviceFileMinor"))
		}
	}
	if slices.Contains(l.IDs, id) {
		return nil
	}
	if l.IDs = append(l.IDs, id); card.Driver == "nvidia" {
		l.NVIDIA = append(l.NVIDIA, id)
	}
	if device := l.findCDI(card, needed); device != nil {
		return l.addCDI(device)
	}
	var shared []string
	switch card.Driver {
	case "nvidia":
		needed, shared = append(needed, "/dev/nvidiactl"), []string{"/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"}
		l.addNVIDIAFiles()
	case "amdgpu":
		shared = []string{"/dev/kfd"} // it serves only the cards whose render nodes a process can open
	}
	for _, node := range shared {
		if err := l.addNode(node, node); err != nil {
			l.Warnings = append(l.Warnings, fmt.Sprintf("sandbox.gpus: compute may not work: %v", err))
		}
	}
	for _, node := range needed {
		if err := l.addNode(node, node); err != nil {
			return err
		}
	}
	return nil
}

// wslNode is the one by which WSL2 reaches all of Windows's cards. The driver's files are in /usr/lib/wsl, which a container has.
const wslNode = "/dev/dxg"

func (l *lending) addInWSL(card Card) error {
	if id := cmp.Or(card.UUID, card.Slot); !slices.Contains(l.IDs, id) {
		if l.IDs = append(l.IDs, id); card.Driver == "nvidia" {
			l.NVIDIA = append(l.NVIDIA, id)
		}
	}
	return l.addNode(wslNode, wslNode)
}

const capNode = "/dev/nvidia-caps/nvidia-cap"

// findCDI goes by device nodes, since a spec's names count cards in an order of their own, and may be stale.
func (l *lending) findCDI(card Card, needed []string) *cdi.Device {
	for _, name := range l.specs.ListDevices() {
		device, missing, foreign := l.specs.GetDevice(name), slices.Clone(needed), false
		for _, node := range slices.Concat(device.ContainerEdits.DeviceNodes, device.GetSpec().ContainerEdits.DeviceNodes) {
			path := cmp.Or(node.HostPath, node.Path)
			missing = slices.DeleteFunc(missing, func(n string) bool { return n == path })
			foreign = foreign || strings.HasPrefix(path, capNode) && !slices.Contains(needed, path) ||
				slices.ContainsFunc(l.inventory.Cards, func(other Card) bool { return other.Slot != card.Slot && slices.Contains(other.Nodes, path) })
		}
		if len(missing) == 0 && !foreign {
			return device
		}
	}
	return nil
}

func (l *lending) addCDI(device *cdi.Device) error {
	l.CDI = append(l.CDI, device.GetQualifiedName())
	own, shared := device.ContainerEdits, device.GetSpec().ContainerEdits
	for _, node := range slices.Concat(own.DeviceNodes, shared.DeviceNodes) {
		if err := l.addNode(node.Path, cmp.Or(node.HostPath, node.Path)); err != nil {
			return fmt.Errorf("%w; %s names it, so generate that again", err, device.GetSpec().GetPath())
		}
	}
	for _, m := range slices.Concat(own.Mounts, shared.Mounts) {
		if _, err := os.Stat(l.path(m.HostPath)); err != nil {
			return fmt.Errorf("%s names %s, which is missing; generate it again, as after each change of driver", device.GetSpec().GetPath(), m.HostPath)
		}
		l.addFile(m.ContainerPath, m.HostPath)
	}
	l.Env = slices.Concat(l.Env, shared.Env, own.Env)
	return nil
}

func (l *lending) addNode(path, hostPath string) error {
	hostPath, err := filepath.EvalSymlinks(l.path(hostPath))
	if err != nil {
		return fmt.Errorf("the host has no %s", path)
	}
	info, err := os.Stat(hostPath)
	if err != nil || info.Mode()&os.ModeCharDevice == 0 || !strings.HasPrefix(filepath.Clean(path), "/dev/") {
		return fmt.Errorf("%s is not a character device under /dev", path)
	}
	if !slices.ContainsFunc(l.Devices, func(d Device) bool { return d.Path == path }) {
		number := int64(inode.Of(info).Rdev) // in Linux's encoding
		l.Devices = append(l.Devices, Device{specs.LinuxDevice{
			Path: path, Type: "c", Major: number >> 8 & 0xfff, Minor: number&0xff | number>>12&0xfff00, FileMode: new(os.FileMode(0o666)),
		}, hostPath})
	}
	return nil
}

// addFile passes over all but regular files: a socket would reach a daemon on the host, and so could a folder.
func (l *lending) addFile(path, hostPath string) {
	source, err := filepath.EvalSymlinks(l.path(hostPath))
	if info, statErr := os.Stat(source); err == nil && statErr == nil && info.Mode().IsRegular() &&
		!slices.ContainsFunc(l.Mounts, func(m specs.Mount) bool { return m.Destination == path }) {
		l.Mounts = append(l.Mounts, specs.Mount{Destination: path, Source: source, Options: []string{"rbind", "rro", "rnosuid", "rnodev"}})
	}
}

var computeLibrary = lazy.Compile(`^lib(cuda|nvidia-(ml|ptxjitcompiler|nvvm\d*|gpucomp|opencl))\.so`)

// addNVIDIAFiles takes the libraries from the first folder that has CUDA's, and nvidia-smi from beside it.
func (l *lending) addNVIDIAFiles() {
	dirs := slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), []string{"/usr/local/nvidia/lib64", "/run/opengl-driver/lib"},
		l.glob("/usr/lib", "*-linux-gnu"), []string{"/usr/lib64", "/usr/lib"})
	i := slices.IndexFunc(dirs, func(dir string) bool { return filepath.IsAbs(dir) && len(l.glob(dir, "libcuda.so.1")) > 0 })
	if i < 0 {
		l.Warnings = append(l.Warnings, "sandbox.gpus: the driver's libcuda.so.1 was not found; a CDI spec from `nvidia-ctk cdi generate` would name it")
		return
	}
	for _, path := range l.glob(dirs[i], "lib*.so*") {
		if computeLibrary.MatchString(filepath.Base(path)) {
			l.addFile(path, path)
		}
	}
	smi := filepath.Join(dirs[i], "../bin/nvidia-smi")
	l.addFile(smi, smi)
}
