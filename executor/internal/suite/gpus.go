package suite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"understudy/executor"
	"understudy/gpu"
	"understudy/gpu/gputest"
	. "understudy/internal/dev/testkit"
)

// RunGPUs tests pass-through, on a host whose cards' nodes are stand-ins.
func RunGPUs(t *testing.T, backendOn func(gpu.Host) executor.Executor, kind executor.Info) {
	library, _ := filepath.Glob("/usr/lib/*/libz.so.1") // any with a SONAME stands for the driver's
	if len(library) == 0 {
		Absent(t, "there is no libz.so.1")
	}
	content, err := os.ReadFile(library[0])
	Check(t, err)
	host := gpu.Host{Root: gputest.Mixed(t, Tree{
		"etc/cdi/nvidia.yaml": gputest.CDISpec, "run/daemon": Folder,
		"opt/driver/libcuda.so.580": string(content), "opt/driver/bin/nvidia-smi": Executable + "#!/bin/sh\necho from the driver\n",
	})}
	root := Dir(t)
	r := &rig{T: t, backend: backendOn(host), kind: kind, root: root, scope: Scope(t, root)}
	const nodes = `find /dev -name 'nvidia*' -o -name kfd -o -name 'renderD*' -o -name 'card*' | sort | xargs`
	r.start(nil)
	Equal(t, r.sh(nodes), "\n")

	r.spec.GPUs = []string{gputest.Radeon}
	r.start(nil)
	Equal(t, r.sh(nodes+`; head -c 3 /dev/dri/renderD132; echo >/dev/kfd; ls -d /sys/class`), "/dev/dri/renderD132 /dev/kfd\n\x00\x00\x00/sys/class\n")
	Equal(t, r.box.Info().GPUs, []string{"GPU-5d3f1a2b4c6e7f80"})

	r.spec.GPUs = []string{"0000:99:00.0"}
	_, err = r.backend.Start(t.Context(), r.spec)
	WantError(t, err, `sandbox.gpus: there is no GPU "0000:99:00.0"`, gputest.Radeon, gputest.TeslaUUID)

	r.spec.GPUs = []string{gputest.GeForceUUID}
	if r.inImage() { // the request reaches an engine that has no toolkit
		_, err = r.backend.Start(t.Context(), r.spec)
		WantError(t, err, "container toolkit", "[[gpu]]")
		return
	}
	r.start(nil)
	Equal(t, r.sh(nodes+`; nvidia-smi; echo $FROM_SPEC; cd ${LD_LIBRARY_PATH%%:*}; cmp libz.so.1 libcuda.so.580`), "/dev/nvidia0 /dev/nvidiactl\nfrom the driver\n1\n")
	r.refused(`echo >>/.gpu/bin/nvidia-smi`)
	r.refused(`test -e /run/daemon`)
}

// RunOnARealCard compares discovery with nvidia-smi, and runs that in containers with and without the card.
func RunOnARealCard(t *testing.T, backend executor.Executor, kind executor.Info) {
	query := []string{"--query-gpu=pci.bus_id,uuid,name,memory.total", "--format=csv,noheader,nounits"}
	listed, err := exec.Command("nvidia-smi", query...).Output()
	if err != nil {
		t.Skip("nvidia-smi finds no card here: ", err)
	}
	NeedContainers(t)
	inventory := gpu.Host{}.Discover(t.Context())
	t.Logf("%s%+v", listed, inventory)
	var last string
	for last = range strings.Lines(string(listed)) {
		fields := strings.Split(strings.TrimSpace(last), ", ")
		card, _, err := inventory.Find(fields[0])
		Check(t, err)
		total := "[N/A]"
		if card.TotalMB != nil {
			total = strconv.FormatInt(*card.TotalMB, 10)
		}
		Equal(t, []string{card.UUID, card.Name, total}, fields[1:])
	}
	root := Dir(t)
	r := &rig{T: t, backend: backend, kind: kind, root: root, scope: Scope(t, root)}
	r.start(nil)
	if code, said := r.try(`nvidia-smi "$@"`, query...); code == 0 {
		t.Fatalf("with no card lent, nvidia-smi says: %s", said)
	}
	r.spec.GPUs = []string{strings.Split(last, ", ")[1]}
	r.start(nil)
	Equal(t, r.sh(`nvidia-smi "$@"`, query...), last)
}
