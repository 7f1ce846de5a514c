package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"understudy/gpu"
	"understudy/internal/sys/bounded"
)

// OllamaGPU is where an Ollama runs. A field that could not be read is null, and a note says why.
type OllamaGPU struct {
	PID              int               `json:"pid,omitempty"`
	Env              map[string]string `json:"env"`                  // only the variables that choose cards or size the cache
	EnvSource        string            `json:"env_source,omitempty"` // proc, systemd or journal
	EnvNote          string            `json:"env_note,omitempty"`
	PinnedIndices    []int             `json:"pinned_indices"` // as the selectors count
	PinnedSlots      []string          `json:"pinned_slots"`
	Runners          []Runner          `json:"runners"`
	GPUsInUse        []string          `json:"gpus_in_use"`
	InferenceDevices []Device          `json:"inference_devices"`
	Notes            []string          `json:"notes,omitempty"`

	contained bool
	pins      []pin
	narrowed  []string // the libraries whose cards a selector has chosen
}

// Runner is a process that holds a loaded model.
type Runner struct {
	PID   int      `json:"pid"`
	Slots []string `json:"pci_slots"`
}

// LookAtOllama reports on the host and on the Ollama at one of its addresses. It fails if that is not this host's after all.
func (m Machine) LookAtOllama(ctx context.Context, at Address) (*Report, error) {
	if runtime.GOOS != "linux" {
		r := m.Look(ctx)
		r.OllamaGPU = &OllamaGPU{EnvNote: "which cards Ollama uses can be read only on Linux"}
		return r, nil
	}
	key := fmt.Sprint(m.Root, at)
	s, err := bounded.Call(ctx, "server "+key, patience, func() (*server, error) { return m.findServer(at) })
	if err != nil {
		return nil, err
	}
	var (
		r       *Report
		logged  startup
		logErr  error
		sources sync.WaitGroup
		o       = &OllamaGPU{PID: s.PID, contained: s.contained}
	)
	sources.Go(func() { r = m.Look(ctx) })
	sources.Go(func() { logged, logErr = inTime(ctx, "log "+key, s, m.readLog) })
	env, envErr := m.readEnv(ctx, s, o)
	if sources.Wait(); env == nil && logged.env != nil {
		env, o.EnvSource = logged.env, "journal"
	} else if env == nil {
		envErr = errors.Join(envErr, logErr)
	}
	if envErr != nil {
		o.EnvNote = strings.ReplaceAll(envErr.Error(), "\n", "; ")
	}
	if s.contained {
		o.Notes = append(o.Notes, "it runs in a container")
	}
	if o.InferenceDevices = logged.devices; logErr != nil {
		o.Notes = append(o.Notes, "the devices that Ollama found are not known: "+logErr.Error())
	}
	r.OllamaGPU = o
	r.fillMemory()
	o.resolve(env, gpu.Inventory{Cards: r.GPUs})
	o.observe(s, r.GPUs)
	return r, nil
}

// inTime asks a source to stop in time, and leaves one behind that cannot, as on a stalled disk.
func inTime[T any](ctx context.Context, key string, s *server, read func(context.Context, *server) (T, error)) (T, error) {
	limit := patience
	return bounded.Call(ctx, key, limit+time.Second, func() (T, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		return read(ctx, s)
	})
}

// readEnv may return both an environment, and why a better source had none.
func (m Machine) readEnv(ctx context.Context, s *server, o *OllamaGPU) (map[string]string, error) {
	// The read blocks while a driver holds the process's memory locked.
	items, procErr := bounded.Call(ctx, fmt.Sprint("environ ", m.Root, s.PID), patience, s.Environ)
	if procErr == nil {
		o.EnvSource = "proc"
		return variables(items), nil
	}
	procErr = fmt.Errorf("the process's own environment cannot be read (%w)", procErr)
	env, err := inTime(ctx, fmt.Sprint("unit ", m.Root, s.PID), s, m.readUnit)
	if err == nil {
		o.EnvSource = "systemd"
	}
	return env, errors.Join(procErr, err)
}

// fillMemory takes from Ollama's log what a driver does not tell.
func (r *Report) fillMemory() {
	for i, c := range r.GPUs {
		for _, d := range r.OllamaGPU.InferenceDevices {
			if c.TotalMB == nil && d.totalMB > 0 && (d.PCIID == c.Slot || d.ID == c.UUID) {
				r.GPUs[i].TotalMB = &d.totalMB
				r.Unread = slices.DeleteFunc(r.Unread, func(what string) bool { return strings.HasPrefix(what, "the memory of "+c.Slot) })
			}
		}
	}
}

// observe finds the cards that the runners hold open, or on which a driver lists them.
func (o *OllamaGPU) observe(s *server, cards []gpu.Card) {
	o.Runners, o.GPUsInUse = []Runner{}, []string{}
	for _, p := range s.runners {
		open, err := p.FileDescriptorTargets()
		if _, gone := p.Stat(); errors.Is(gone, fs.ErrNotExist) { // Ollama starts short-lived ones to look for cards
			continue
		}
		runner := Runner{PID: p.PID}
		if err == nil {
			runner.Slots = []string{}
		}
		for _, c := range cards {
			if slices.ContainsFunc(c.Nodes, func(node string) bool { return slices.Contains(open, node) }) ||
				slices.ContainsFunc(c.Processes, func(user gpu.Process) bool { return user.PID == p.PID }) {
				runner.Slots = append(runner.Slots, c.Slot)
			}
		}
		if o.Runners, o.GPUsInUse = append(o.Runners, runner), append(o.GPUsInUse, runner.Slots...); runner.Slots == nil {
			o.Notes = append(o.Notes, fmt.Sprintf("the cards that runner %d holds are not known: %v", p.PID, err))
		}
	}
	slices.Sort(o.GPUsInUse)
	if o.GPUsInUse = slices.Compact(o.GPUsInUse); len(o.GPUsInUse) == 0 && slices.ContainsFunc(o.Runners, func(r Runner) bool { return r.Slots == nil }) {
		o.GPUsInUse = nil
	}
}
