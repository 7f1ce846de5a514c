package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"understudy/gpu"
	"understudy/internal/model/memory"
)

func init() { register(withModels, (*ui).gpusCommand) }

func (u *ui) gpusCommand() *cobra.Command {
	var provider, pin string
	cmd := u.command(&cobra.Command{
		Use:     "gpus",
		Short:   "Show this host's GPUs, and which of them Ollama uses",
		Example: "  understudy gpus\n  understudy gpus --pin 0000:41:00.0 >> .env",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		if pin != "" {
			return u.showPin(ctx, provider, pin)
		}
		r, err := u.call.HostResources(ctx, provider)
		if err != nil {
			return err
		}
		return u.show(r, func() { u.showGPUs(r.Report) })
	})
	cmd.Flags().StringVar(&pin, "pin", "", "print only the line for .env that pins the compose stack to the card with this PCI address or `UUID`")
	cmd.Flags().StringVar(&provider, "provider", "", "the configured `PROVIDER` whose pin to show")
	return cmd
}

func (u *ui) showPin(ctx context.Context, provider, id string) error {
	uuid, err := u.call.PinUUID(ctx, provider, id)
	if err != nil {
		return err
	}
	result := struct {
		UUID string `json:"GPU_UUID"`
	}{uuid}
	return u.show(result, func() { u.out.printf("GPU_UUID=%s\n", uuid) })
}

func memoryBar(usedMB, totalMB *int64) string {
	switch {
	case totalMB == nil:
		return "unknown"
	case usedMB == nil:
		return fmt.Sprintf("%.1f GiB, use unknown", float64(*totalMB)/1024)
	}
	return fmt.Sprintf("%s %.1f of %.1f GiB", bar(*usedMB, *totalMB, 12), float64(*usedMB)/1024, float64(*totalMB)/1024)
}

func (u *ui) showGPUs(r *memory.Report) {
	o := cmp.Or(r.OllamaGPU, &memory.OllamaGPU{})
	rows := [][]string{{"PCI address", "name", "driver", "memory", "Ollama", "UUID"}}
	for _, c := range r.GPUs {
		var marks []string
		if slices.Contains(o.PinnedSlots, c.Slot) {
			marks = append(marks, "pinned")
		}
		if slices.Contains(o.GPUsInUse, c.Slot) {
			marks = append(marks, "in use")
		}
		memory := memoryBar(c.UsedMB, c.TotalMB)
		if c.Integrated {
			memory = strings.TrimPrefix(memory+", shared with RAM", "unknown, ")
		}
		rows = append(rows, []string{c.Slot, c.Name, cmp.Or(c.Driver, "none"), memory, strings.Join(marks, ", "), c.UUID})
		for _, s := range c.MIG {
			rows = append(rows, []string{"", s.Name, "", memoryBar(nil, s.TotalMB), "", s.UUID})
		}
	}
	if len(r.GPUs) == 0 {
		u.out.printf("No GPU of NVIDIA, AMD or Intel was found.\n")
	} else {
		u.out.table(rows...)
	}
	u.out.printf("\nRAM: %s\n", memoryBar(new(r.RAM.TotalMB-r.RAM.FreeMB), &r.RAM.TotalMB))
	if o.Env != nil {
		var set []string
		for _, name := range slices.Sorted(maps.Keys(o.Env)) {
			set = append(set, name+"="+o.Env[name])
		}
		u.out.printf("Ollama (pid %d, from %s): %s\n", o.PID, o.EnvSource, cmp.Or(strings.Join(set, " "), "no pin"))
	} else if o.EnvNote != "" {
		r.Unread = append(r.Unread, "Ollama's pin: "+o.EnvNote)
	}
	if r.OllamaGPU != nil && r.Budget().MB > 0 {
		u.out.printf("Models are sized against %d MB: %s\n", r.Budget().MB, r.Budget().Source)
	} else if r.OllamaGPU != nil {
		u.out.printf("Models are not sized: %s\n", r.Budget().Warning)
	}
	if i := slices.IndexFunc(r.GPUs, func(c gpu.Card) bool { return c.Vendor == gpu.NVIDIA && c.UUID != "" }); i >= 0 {
		u.out.printf("To pin the compose stack to a card, put its UUID in .env:\nGPU_UUID=%s\n", r.GPUs[i].UUID)
	}
	for _, what := range r.Unread {
		u.err.printf("%s %s\n", styled{yellow, "not read:"}, what)
	}
	u.warn(o.Notes...)
}
