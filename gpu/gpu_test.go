package gpu

import (
	"cmp"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

func rows(cards []Card) (lines []string) {
	for _, c := range cards {
		lines = append(lines, fmt.Sprintf("%d %s %s %s card%d %dMB shared=%v %v",
			c.Index, c.Slot, c.Driver, c.Name, *cmp.Or(c.CardN, new(-1)), *cmp.Or(c.TotalMB, new(int64(-1))), c.Integrated, c.Nodes))
	}
	return lines
}

func TestAMixedHostIsJoinedByPCIAddress(t *testing.T) {
	const client = "pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t%d\ndrm-pdev:\t" + Radeon + "\ndrm-memory-vram:\t%d KiB\n"
	root := Mixed(t, Tree{
		"proc/70/comm": "llama-server\n", "proc/70/fd/3": Link + "/dev/dri/renderD132", "proc/70/fd/4": Link + "/dev/dri/renderD132", "proc/70/fd/5": Link + "/dev/dri/renderD132",
		"proc/70/fdinfo/3": fmt.Sprintf(client, 1, 512<<10), "proc/70/fdinfo/4": fmt.Sprintf(client, 1, 512<<10), "proc/70/fdinfo/5": fmt.Sprintf(client, 2, 100<<10),
	})
	inv := Host{Root: root}.Discover(t.Context())
	Equal(t, rows(inv.Cards), []string{
		"0 0000:00:02.0 i915 PCI device 8086:a780 card3 -1MB shared=true [/dev/dri/card3 /dev/dri/renderD130]",
		"1 0000:03:00.0 nvidia Tesla P100-PCIE-16GB card-1 -1MB shared=false [/dev/nvidia1]",
		"2 0000:0a:00.0 i915 DG2 [Arc A380] card0 -1MB shared=false [/dev/dri/card0 /dev/dri/renderD131]",
		"3 0000:41:00.0 nvidia NVIDIA GeForce RTX 4090 card4 -1MB shared=false [/dev/dri/card4 /dev/dri/renderD128 /dev/nvidia0]",
		"4 0000:83:00.0 amdgpu Navi 31 card1 20480MB shared=false [/dev/dri/card1 /dev/dri/renderD132]",
		"5 0000:c5:00.0 amdgpu PCI device 1002:1586 card2 33280MB shared=true [/dev/dri/card2 /dev/dri/renderD129]",
	})
	Equal(t, inv.Cards[4].Processes, []Process{{70, "llama-server", new(int64(612))}})
	Equal(t, *inv.Cards[4].FreeMB, 19456)
	WantText(t, strings.Join(inv.Unread, "\n"), "NVIDIA's cards: NVIDIA's library", "the memory of "+Arc)

	for id, slot := range map[string]string{"41:00.0": GeForce, "00000000:0A:00.0": Arc, " 83:00": Radeon, strings.ToUpper(TeslaUUID): Tesla, "GPU-7e": GeForce, "GPU-5d3f1a2b4c6e7f80": Radeon} {
		card, _, err := inv.Find(id)
		Equal(t, []any{card.Slot, err}, []any{slot, nil})
	}
	for id, why := range map[string]string{"0": `no GPU "0"`, "": "no GPU", "GPU-": "no GPU", "GPU-7": "several", "02:00.0": "no GPU"} {
		_, _, err := inv.Find(id)
		WantError(t, err, why, Tesla+" "+TeslaUUID+" (Tesla P100-PCIE-16GB)", Arc)
	}
}

func TestAStuckDriverIsLeftBehindOnce(t *testing.T) {
	defer func(was time.Duration) { patience = was }(patience)
	patience = 500 * time.Millisecond
	var calls atomic.Int32
	h := Host{Root: Dir(t), nvml: func() ([]Card, error) {
		calls.Add(1)
		<-t.Context().Done()
		return nil, nil
	}}
	for range 2 {
		WantText(t, strings.Join(h.Discover(t.Context()).Unread, "\n"), "NVIDIA's cards: no answer within")
	}
	Equal(t, calls.Load(), 1)
}

func nodesOf(loan Loan) (paths []string) {
	for _, d := range loan.Devices {
		paths = append(paths, d.Path)
	}
	return paths
}

func TestALoanHoldsOnlyItsCards(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", "")
	const lib = "/usr/lib/x86_64-linux-gnu/"
	h := Host{Root: Mixed(t, Tree{lib + "libcuda.so.580": "", lib + "libcuda.so.1": Link + "libcuda.so.580", lib + "libc.so.6": ""})}
	loan, err := h.Lend(t.Context(), []string{Tesla, TeslaUUID, Radeon, Arc})
	Check(t, err)
	Equal(t, nodesOf(loan), []string{"/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia1", "/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD132", "/dev/dri/renderD131"})
	Equal(t, []any{loan.Devices[2].Major, loan.Devices[2].Minor, loan.NVIDIA, len(loan.IDs), len(loan.CDI), len(loan.Warnings)}, []any{int64(1), int64(5), []string{TeslaUUID}, 3, 0, 0})
	Equal(t, []any{len(loan.Mounts), loan.Mounts[0].Destination, loan.Mounts[0].Source}, []any{2, lib + "libcuda.so.1", h.Root + lib + "libcuda.so.580"})
}

func TestWSLLendsAllCardsOrNone(t *testing.T) {
	h := Host{Root: Mixed(t, Tree{"dev/dxg": Link + "/dev/null"})}
	_, err := h.Lend(t.Context(), []string{Tesla})
	WantError(t, err, "all or none")
	loan, err := h.Lend(t.Context(), []string{IntelBuiltIn, Tesla, Arc, GeForce, Radeon, APU})
	Check(t, err)
	Equal(t, nodesOf(loan), []string{"/dev/dxg"})
}

func TestACDISpecIsChosenByItsNodes(t *testing.T) {
	h := Host{Root: Mixed(t, Tree{"etc/cdi/nvidia.yaml": CDISpec, "opt/driver/libcuda.so.580": "", "opt/driver/bin/nvidia-smi": "", "run": Folder})}
	_, err := h.Lend(t.Context(), []string{GeForce})
	WantError(t, err, "nvidia.yaml names /run/daemon, which is missing")
	t.Chdir(h.Root) // a socket's path must be short
	daemon, err := net.Listen("unix", "run/daemon")
	Check(t, err)
	defer daemon.Close()
	loan, err := h.Lend(t.Context(), []string{GeForce})
	Check(t, err)
	Equal(t, []any{loan.CDI, nodesOf(loan), len(loan.Mounts), loan.Env}, []any{[]string{"nvidia.com/gpu=1"}, []string{"/dev/nvidia0", "/dev/nvidiactl"}, 2, []string{"FROM_SPEC=1"}})
}
