package core

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"understudy/executor/internal/host"
	"understudy/gpu"
	"understudy/policy"
)

// loans remembers the last that was made, since discovery wakes the cards.
type loans struct {
	mu   sync.Mutex
	ids  []string
	loan gpu.Loan
}

// lend leaves it to a remote engine to find its own cards, which it can only by NVIDIA's UUIDs.
func (e *Executor) lend(ctx context.Context, site Site, ids []string) (loan gpu.Loan, err error) {
	if len(ids) == 0 {
		return loan, nil
	}
	if site.Far { // they are asked of a scheduler
		return gpu.Loan{IDs: ids}, nil
	}
	if site.Remote {
		if i := slices.IndexFunc(ids, func(id string) bool { return !strings.HasPrefix(id, "GPU-") && !strings.HasPrefix(id, "MIG-") }); i >= 0 {
			return loan, fmt.Errorf("sandbox.gpus: the engine's cards cannot be seen from here, so %q must be the UUID of one of NVIDIA's; `nvidia-smi -L` there lists them", ids[i])
		}
		return gpu.Loan{IDs: ids, NVIDIA: ids}, nil
	}
	e.loans.mu.Lock()
	defer e.loans.mu.Unlock()
	if slices.Equal(e.loans.ids, ids) && !slices.ContainsFunc(e.loans.loan.Devices, isGone) {
		return e.loans.loan, nil
	}
	if loan, err = e.opts.GPUs.Lend(ctx, ids); err != nil {
		return loan, fmt.Errorf("sandbox.gpus: %w", err)
	}
	if len(loan.Warnings) == 0 {
		e.loans.ids, e.loans.loan = ids, loan
	}
	return loan, nil
}

func isGone(d gpu.Device) bool {
	_, err := os.Stat(d.HostPath)
	return err != nil
}

// driverDir holds the driver's files that the host's folders do not show. Those are read-only, so nothing can be added to them.
const driverDir = "/.gpu"

// showDriver gives the loan's files their places in a view of the host's programs, and returns it with the mounts that are left to make.
func showDriver(view *host.View, loan gpu.Loan) gpu.Loan {
	shown := func(p string) bool {
		return slices.ContainsFunc(view.Dirs, func(dir host.Dir) bool { return policy.Within(dir.Path, p) }) || view.Links["/"+strings.Split(p, "/")[1]] != ""
	}
	mounts, onPath := loan.Mounts, map[string]string{}
	loan.Mounts = nil
	for _, m := range mounts {
		real, _ := os.Stat(m.Source)
		there, err := os.Stat(m.Destination)
		switch name := path.Base(m.Destination); {
		case err == nil && os.SameFile(real, there) && shown(m.Destination) && shown(m.Source):
			continue
		case strings.Contains(name, ".so"):
			m.Destination, onPath["LD_LIBRARY_PATH"] = driverDir+"/lib/"+name, driverDir+"/lib"
			if soname := sonameOf(m.Source); soname != "" && soname != name { // the link that a spec's hook would make
				view.Links[driverDir+"/lib/"+soname] = m.Destination
			}
		case path.Base(path.Dir(m.Destination)) == "bin":
			m.Destination, onPath["PATH"] = driverDir+"/bin/"+name, driverDir+"/bin"
		case shown(m.Destination):
			continue
		}
		view.Files[m.Destination], loan.Mounts = nil, append(loan.Mounts, m)
	}
	for _, m := range loan.Mounts {
		delete(view.Links, m.Destination)
	}
	for _, name := range []string{"LD_LIBRARY_PATH", "PATH"} {
		if dir := onPath[name]; dir == "" {
			continue
		} else if i := slices.IndexFunc(view.Env, func(item string) bool { return strings.HasPrefix(item, name+"=") }); i >= 0 {
			view.Env[i] = strings.TrimSuffix(name+"="+dir+":"+view.Env[i][len(name)+1:], ":")
		} else {
			view.Env = append(view.Env, name+"="+dir)
		}
	}
	view.Env = append(view.Env, loan.Env...)
	return loan
}

func sonameOf(library string) string {
	f, err := elf.Open(library)
	if err != nil {
		return ""
	}
	defer f.Close()
	if names, _ := f.DynString(elf.DT_SONAME); len(names) == 1 {
		return path.Base(names[0])
	}
	return ""
}
