package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

const pciDevices = "sys/bus/pci/devices"

var vendors = map[string]string{"0x10de": NVIDIA, "0x1002": AMD, "0x8086": Intel}

var errNoNVML = errors.New("NVIDIA's library, libnvidia-ml, could not be loaded")

func (h Host) readSysfs() (cards []Card, err error) {
	slots, err := os.ReadDir(h.path(pciDevices))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it lists no PCI devices on this %s host", runtime.GOOS)
	}
	for _, slot := range slots {
		dir := filepath.Join(pciDevices, slot.Name())
		class, vendor := h.text(dir, "class"), vendors[h.text(dir, "vendor")]
		// AMD's Instinct cards are of the class of accelerators, and so is Intel's NPU.
		if vendor != "" && (strings.HasPrefix(class, "0x03") || strings.HasPrefix(class, "0x12") && vendor == AMD) {
			cards = append(cards, h.readCard(dir, Card{Slot: slot.Name(), Vendor: vendor}))
		}
	}
	return cards, err
}

func (h Host) readCard(dir string, c Card) Card {
	if driver, err := os.Readlink(h.path(dir, "driver")); err == nil {
		c.Driver = filepath.Base(driver)
		c.DriverVersion = h.text("sys/module", c.Driver, "version")
	}
	nodes, _ := os.ReadDir(h.path(dir, "drm")) // a card for compute has none
	for _, node := range nodes {
		if n, err := strconv.Atoi(strings.TrimPrefix(node.Name(), "card")); err == nil {
			c.CardN = &n
		} else if !strings.HasPrefix(node.Name(), "renderD") {
			continue
		}
		c.Nodes = append(c.Nodes, "/dev/dri/"+node.Name())
	}
	switch c.Vendor {
	case NVIDIA:
		about := h.text("proc/driver/nvidia/gpus", c.Slot, "information")
		if c.Name = field(about, "Model"); !strings.Contains(field(about, "GPU UUID"), "?") { // so it is until the card is first used
			c.UUID = field(about, "GPU UUID")
		}
		if minor := field(about, "Device Minor"); minor != "" {
			c.Nodes = append(c.Nodes, nvidiaNode+minor)
		}
	case AMD:
		if c.Name = h.text(dir, "product_name"); h.text(dir, "unique_id") != "" {
			c.UUID = "GPU-" + h.text(dir, "unique_id") // as ROCm names it
		}
		c.Integrated = len(h.glob(dir, "hwmon/*/in1_input")) > 0 // the north bridge's voltage, which only an APU has
		c.TotalMB, c.UsedMB = h.megabytes(dir, "mem_info_vram_total"), h.megabytes(dir, "mem_info_vram_used")
		if c.Integrated { // it also has the system memory that it may map
			c.TotalMB, c.UsedMB = h.megabytes(dir, "mem_info_vram_total", "mem_info_gtt_total"), h.megabytes(dir, "mem_info_vram_used", "mem_info_gtt_used")
		}
		if c.TotalMB != nil && c.UsedMB != nil {
			c.FreeMB = new(*c.TotalMB - *c.UsedMB)
		}
	case Intel:
		c.Integrated = strings.HasSuffix(c.Slot, ":00:02.0")
		if !c.Integrated {
			c.TotalMB = h.intelMemory(c)
		}
	}
	if c.Name == "" {
		c.Name = h.pciName(strings.TrimPrefix(h.text(dir, "vendor"), "0x"), strings.TrimPrefix(h.text(dir, "device"), "0x"))
	}
	return c
}

const nvidiaNode = "/dev/nvidia"

// glob returns paths below the root.
func (h Host) glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(h.path(dir)), pattern) // the patterns are well formed
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// megabytes adds up the bytes in the files that match.
func (h Host) megabytes(dir string, patterns ...string) (sum *int64) {
	for _, pattern := range patterns {
		for _, file := range h.glob(dir, pattern) {
			if n, err := strconv.ParseInt(h.text(file), 0, 64); err == nil {
				sum = new(*cmp.Or(sum, new(int64(0))) + n>>20)
			}
		}
	}
	return sum
}

// pciName looks in the table that lspci uses, where a vendor's line is followed by its devices', each behind a tab.
func (h Host) pciName(vendor, device string) string {
	_, rest, _ := strings.Cut(cmp.Or(h.text("usr/share/hwdata/pci.ids"), h.text("usr/share/misc/pci.ids")), "\n"+vendor+"  ")
	_, rest, _ = strings.Cut(rest, "\n")
	for line := range strings.Lines(rest) {
		if name, ok := strings.CutPrefix(line, "\t"+device+"  "); ok {
			return strings.TrimSpace(name)
		} else if line[0] != '\t' && line[0] != '#' {
			break
		}
	}
	return "PCI device " + vendor + ":" + device
}
