package memory

import (
	"strings"
	"testing"

	"understudy/gpu"
	. "understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

func card(slot, vendor string, gb int64) gpu.Card {
	return gpu.Card{Slot: slot, Vendor: vendor, Driver: "any", TotalMB: new(gb << 10)}
}

func device(library string, c gpu.Card) Device {
	return Device{ID: "0", Library: library, PCIID: c.Slot, totalMB: *c.TotalMB}
}

func TestASelectorNarrowsOnlyItsOwnLibrary(t *testing.T) {
	var (
		big, small   = card(GeForce, gpu.NVIDIA, 24), card(Tesla, gpu.NVIDIA, 4)
		amd, another = card(Radeon, gpu.AMD, 8), card("0000:84:00.0", gpu.AMD, 20)
		arc, apu     = card(Arc, gpu.Intel, 6), card(APU, gpu.AMD, 32)
	)
	small.UUID, apu.Integrated = TeslaUUID, true
	for _, c := range []struct {
		env    string
		cards  []gpu.Card
		logged []Device
		gb     int64
		source string
	}{
		{"ROCR_VISIBLE_DEVICES=0", []gpu.Card{big, amd}, []Device{device("ROCm", amd), device("CUDA", big)}, 24, "GPU that Ollama found " + GeForce},
		{"ROCR_VISIBLE_DEVICES=0", []gpu.Card{big, amd}, []Device{device("ROCm", amd)}, 8, "pinned GPU " + Radeon},
		{"ROCR_VISIBLE_DEVICES=0", []gpu.Card{big, amd}, nil, 24, "largest GPU " + GeForce},
		{"ROCR_VISIBLE_DEVICES=0", []gpu.Card{big}, nil, 24, "largest GPU " + GeForce},
		{"ROCR_VISIBLE_DEVICES=0", []gpu.Card{big, apu}, []Device{device("ROCm", apu), device("CUDA", big)}, 24, "GPU that Ollama found " + GeForce},
		{"GGML_VK_VISIBLE_DEVICES=0", []gpu.Card{arc, big}, []Device{device("Vulkan", arc), device("CUDA", big)}, 24, "GPU that Ollama found " + GeForce},
		{"GGML_VK_VISIBLE_DEVICES=-1", []gpu.Card{arc}, nil, 64, "RAM"},
		{"CUDA_VISIBLE_DEVICES=" + TeslaUUID, []gpu.Card{small, big, amd}, nil, 8, "largest GPU " + Radeon},

		// ROCm obeys the numbers in CUDA's variable, unless it has one of its own.
		{"CUDA_VISIBLE_DEVICES=1", []gpu.Card{amd, another}, []Device{device("ROCm", amd)}, 8, "pinned GPU " + Radeon},
		{"CUDA_VISIBLE_DEVICES=0", []gpu.Card{amd}, nil, 8, "pinned GPU " + Radeon},
		{"CUDA_VISIBLE_DEVICES=-1", []gpu.Card{big, amd}, nil, 64, "RAM"},
		{"CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID", []gpu.Card{big, small, amd}, nil, 4, "pinned GPU " + Tesla},
		{"CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=0", []gpu.Card{big, amd}, nil, 8, "pinned GPU " + Radeon},
	} {
		t.Run(c.env, func(t *testing.T) {
			r := Report{RAM: RAM{TotalMB: 64 << 10}, GPUs: c.cards, OllamaGPU: &OllamaGPU{InferenceDevices: c.logged}}
			r.OllamaGPU.resolve(variables(strings.Fields(c.env)), gpu.Inventory{Cards: c.cards})
			b := r.Budget()
			Equal(t, b.Source, c.source)
			Equal(t, b.MB, c.gb<<10)
			Equal(t, b.Warning != "", strings.HasPrefix(c.source, "largest"))
		})
	}
}

func TestTheRAMIsTheBudgetOnlyWhereThereIsSurelyNoCard(t *testing.T) {
	const meminfo = "MemTotal: 65536000 kB\nMemAvailable: 1024 kB\n"
	for name, c := range map[string]struct {
		files Tree
		mb    int64
	}{
		"Linux with no card":             {Tree{"proc/meminfo": meminfo, "sys/bus/pci/devices": Folder}, 64000},
		"no sysfs, as on macOS, Windows": {Tree{"proc/meminfo": meminfo}, 0},
		"WSL with no NVML":               {Tree{"proc/meminfo": meminfo, "sys/bus/pci/devices": Folder, "dev/dxg": ""}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			root := Dir(t)
			c.files.Write(t, root)
			r := Machine{Host: gpu.Host{Root: root}}.Look(t.Context())
			r.OllamaGPU = &OllamaGPU{}
			Equal(t, r.Budget().MB, c.mb)
			Equal(t, strings.Contains(r.Budget().Warning, "GPU is not known"), c.mb == 0)
		})
	}
}
