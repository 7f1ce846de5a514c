package memory

import (
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"understudy/gpu"
	. "understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

const (
	port     = 11434
	tcpTable = "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n" +
		"   0: 0100007F:2CAA 00000000:0000 0A 00000000:00000000 00:00000000 00000000   997        0 5150 1 0000000000000000 100 0 0 10 0\n"
)

// process lays out what /proc shows of one to any user.
func process(pid, parent, uid int, argv string) Tree {
	dir := fmt.Sprintf("proc/%d/", pid)
	return Tree{
		dir + "cmdline": strings.ReplaceAll(argv, " ", "\x00") + "\x00",
		dir + "stat":    fmt.Sprintf("%d (ollama) S %d%s\n", pid, parent, strings.Repeat(" 0", 48)),
		dir + "status":  fmt.Sprintf("Name:\tollama\nUid:\t%d\t%[1]d\t%[1]d\t%[1]d\nNSpid:\t%d\n", uid, pid),
		dir + "cgroup":  "0::/system.slice/ollama.service\n",
	}
}

// own adds what only a process's own user sees.
func own(env string) Tree {
	return Tree{"proc/800/fd/3": Link + "socket:[5150]", "proc/800/environ": strings.ReplaceAll(env+" OLLAMA_API_KEY=SECRET ", " ", "\x00")}
}

func logged(env string, devices ...string) string {
	log := `time=2026-01-01T00:00:00Z level=INFO source=routes.go:1 msg="server config" env="map[` + env + ` OLLAMA_ORIGINS:[http://localhost app://*] no_proxy:]"` + "\n"
	for _, d := range devices {
		log += `time=2026-01-01T00:00:01Z level=INFO source=types.go:1 msg="inference compute" ` + d + ` available="1.0 GiB"` + "\n"
	}
	return log + "[GIN] 2026/01/01 - 00:00:02 | 200 |\n"
}

const (
	arcByVulkan = `id=0 filter_id=2 library=Vulkan name=Vulkan0 description="Intel(R) Arc(tm) A380" pci_id=` + Arc + ` type=discrete total="5.9 GiB"`
	teslaByCUDA = `id=` + TeslaUUID + ` filter_id="" library=CUDA name=CUDA0 description="Tesla P100" pci_id=` + Tesla + ` total="16.0 GiB"`
)

// look has the two helpers run the scripts given.
func look(t *testing.T, journalctl, systemctl string, files ...Tree) (*Report, error) {
	tree := Tree{"proc/net/tcp": tcpTable, "bin/journalctl": Executable + "#!/bin/sh\n" + journalctl, "bin/systemctl": Executable + "#!/bin/sh\n" + systemctl}
	for _, more := range append([]Tree{process(800, 1, 997, "/usr/bin/ollama serve"), process(700, 1, 1000, "ollama serve")}, files...) {
		maps.Copy(tree, more)
	}
	root := Mixed(t, tree)
	t.Setenv("PATH", root+"/bin:/usr/bin:/bin")
	return Machine{gpu.Host{Root: root}, Scope(t, Dir(t))}.LookAtOllama(t.Context(), Address{[]net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, port})
}

func journal(log string) string { return `[ "$5" = _PID=800 ] && cat <<'E'` + "\n" + log + "E\n" }

func TestEachSelectorIsResolvedToASlot(t *testing.T) {
	for _, c := range []struct {
		env, device string
		slots       []string
		mb          int64
	}{
		{"GGML_VK_VISIBLE_DEVICES=2", arcByVulkan, []string{Arc}, 6041},
		{"GGML_VK_VISIBLE_DEVICES=2", strings.Replace(arcByVulkan, "filter_id=2", "filter_id=0", 1), []string{Arc}, 6041},
		{"GGML_VK_VISIBLE_DEVICES=7,2", arcByVulkan, []string{Arc}, 6041},
		{"ONEAPI_DEVICE_SELECTOR=level_zero:1", strings.Replace(arcByVulkan, "Vulkan ", "SYCL ", 1), []string{Arc}, 6041},
		{"CUDA_VISIBLE_DEVICES=1", teslaByCUDA, []string{Tesla}, 16384},
		{"CUDA_VISIBLE_DEVICES=GPU-7a1b", teslaByCUDA, []string{Tesla}, 16384},
		{"CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID", "", []string{GeForce}, 0},
		{"NVIDIA_VISIBLE_DEVICES=" + TeslaUUID, teslaByCUDA, []string{Tesla}, 16384},
		{"CUDA_VISIBLE_DEVICES=0", "", nil, 0},
		{"HIP_VISIBLE_DEVICES=1", `id=0 library=ROCm pci_id=` + Radeon + ` total="20.0 GiB"`, []string{Radeon}, 20480},
		{"HIP_VISIBLE_DEVICES=0", "", nil, 20480},
		{"ROCR_VISIBLE_DEVICES=GPU-5d3f1a2b4c6e7f80", "", []string{Radeon}, 20480},
		{"CUDA_VISIBLE_DEVICES=-1", `id=cpu library=cpu total="62.5 GiB"`, []string{}, 64000},
		{"ROCR_VISIBLE_DEVICES=GPU-5d3f1a2b4c6e7f80", teslaByCUDA, []string{Radeon}, 16384},
		{"CUDA_VISIBLE_DEVICES=1 GGML_VK_VISIBLE_DEVICES=2", teslaByCUDA + "\n" + arcByVulkan, []string{Tesla, Arc}, 16384},
		{"HOME=/", teslaByCUDA, []string{}, 16384},
	} {
		t.Run(c.env, func(t *testing.T) {
			log := ""
			if c.device != "" {
				log = logged("", strings.Split(c.device, "\n")...)
			}
			r, err := look(t, journal(log), "", own(c.env))
			Check(t, err)
			Equal(t, []any{r.OllamaGPU.PID, r.OllamaGPU.EnvSource, r.OllamaGPU.PinnedSlots, r.Budget().MB}, []any{800, "proc", c.slots, c.mb})
			Equal(t, strings.Contains(fmt.Sprint(r.OllamaGPU), "SECRET"), false)
			if c.slots == nil {
				WantText(t, strings.Join(r.OllamaGPU.Notes, "\n"), "counts in an order of its own")
				Equal(t, r.Budget().Warning != "", true)
			}
		})
	}
}

func TestAnotherUsersOllamaIsReadFromItsUnitOrItsJournal(t *testing.T) {
	log := journal(logged("CUDA_VISIBLE_DEVICES: GGML_VK_VISIBLE_DEVICES:2", arcByVulkan))
	const unit = `echo 'Environment=GGML_VK_VISIBLE_DEVICES=0 "A=b c" OLLAMA_NUM_PARALLEL=2'; echo 'EnvironmentFiles=/etc/ollama.env (ignore_errors=no)'; echo 'EnvironmentFiles=/gone (ignore_errors=yes)'`
	r, err := look(t, log, unit, Tree{"etc/ollama.env": "# GGML_VK_VISIBLE_DEVICES=9\r\nGGML_VK_VISIBLE_DEVICES=\"2\"\r\n"}, process(801, 800, 997, "ollama runner"))
	Check(t, err)
	o := r.OllamaGPU
	Equal(t, []any{o.EnvSource, o.Env, o.PinnedIndices, o.PinnedSlots, o.GPUsInUse, *r.GPUs[2].TotalMB},
		[]any{"systemd", map[string]string{"GGML_VK_VISIBLE_DEVICES": "2", "OLLAMA_NUM_PARALLEL": "2"}, []int{2}, []string{Arc}, []string(nil), int64(6041)})
	WantText(t, o.EnvNote+o.Notes[0], "own environment cannot be read", "runner 801 holds are not known")

	r, err = look(t, log, unit)
	Check(t, err)
	Equal(t, []any{r.OllamaGPU.EnvSource, r.OllamaGPU.PinnedSlots}, []any{"journal", []string{Arc}})
	WantText(t, r.OllamaGPU.EnvNote, "EnvironmentFile of ollama.service")
}

func TestWhatIsSlowOrClosedIsSaidAndNotShownAsEmpty(t *testing.T) {
	defer func(was time.Duration) { patience = was }(patience)
	patience = time.Second
	r, err := look(t, "exec sleep 600", "exec sleep 600")
	Check(t, err)
	o := r.OllamaGPU
	Equal(t, []bool{o.Env == nil, o.PinnedSlots == nil, o.InferenceDevices == nil}, []bool{true, true, true})
	WantText(t, o.EnvNote, "systemctl did not show ollama.service", "log was not read within")
	Equal(t, r.Budget().MB, 0) // some cards' memory is not known, so neither is the smallest
}

func TestTheCardsThatRunnersHoldAreTheBudget(t *testing.T) {
	r, err := look(t, "", "", own("HOME=/"), process(801, 800, 997, "ollama runner"), process(701, 700, 1000, "ollama runner"),
		Tree{"proc/801/fd/5": Link + "/dev/dri/renderD132", "proc/801/fd/6": Link + "/dev/dri/renderD130", "proc/801/fd/7": Link + "/dev/nvidiactl", "proc/701/fd/5": Link + "/dev/nvidia0"})
	Check(t, err)
	Equal(t, r.OllamaGPU.Runners, []Runner{{801, []string{IntelBuiltIn, Radeon}}})
	Equal(t, r.Budget(), Budget{MB: 20480, Source: "GPU in use " + Radeon})
}

func TestARunnerThatHasEndedHoldsNoCard(t *testing.T) {
	root := Dir(t)
	process(801, 800, 997, "ollama runner").Write(t, root)
	procs, err := procfs.NewFS(root + "/proc")
	Check(t, err)
	runner, err := procs.Proc(801)
	Check(t, err)
	Check(t, os.RemoveAll(root+"/proc/801"))
	var o OllamaGPU
	o.observe(&server{runners: []procfs.Proc{runner}}, nil)
	Equal(t, []any{o.Runners, o.GPUsInUse, o.Notes}, []any{[]Runner{}, []string{}, []string(nil)})
}

func TestAnOllamaElsewhereIsNotTakenForThisHosts(t *testing.T) {
	_, err := look(t, "", "", Tree{"proc/800/fd/3": Link + "socket:[1]"}) // the port is a tunnel's
	WantError(t, err, "tunnel")
	onIPv6 := strings.NewReplacer("0100007F", "00000000000000000000000001000000", " 00000000:0000 ", " "+strings.Repeat("0", 32)+":0000 ", "5150", "6").Replace(tcpTable)
	_, err = look(t, "", "", own(""), Tree{"proc/net/tcp6": onIPv6}) // a tunnel has the port on ::1
	WantError(t, err, "tunnel")
	_, err = Local(t.Context(), "http://192.0.2.1:11434")
	WantError(t, err, "another host")

	contained := Tree{"proc/800/status": "Uid:\t0\t0\t0\t0\nNSpid:\t800\t1\n", "proc/700/fd": Folder, "proc/800/environ": "NVIDIA_VISIBLE_DEVICES=" + GeForceUUID + "\x00"}
	_, err = look(t, "", "", contained)
	WantError(t, err, "tunnel")
	proxy := process(790, 1, 0, "/usr/bin/docker-proxy -proto tcp -host-ip 0.0.0.0 -host-port 11434 -container-ip 172.17.0.2 -container-port 11434")
	_, err = look(t, "", "", contained, proxy, Tree{"proc/800/net/fib_trie": "  |-- 172.17.0.20\n"})
	WantError(t, err, "proxy")
	r, err := look(t, "", "", contained, proxy, Tree{"proc/800/net/fib_trie": "  |-- 172.17.0.2\n     /32 host LOCAL\n"})
	Check(t, err)
	Equal(t, r.OllamaGPU.PinnedSlots, []string{GeForce})
}
