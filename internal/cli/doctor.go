package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"understudy/internal/app/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "doctor",
		Short:   "Try a container, the toolchains, the model and the state, and say how to mend what fails",
		Long:    "Start a real container on each back end, and try the limits, the toolchains, the model, the GPU and the state. It exits 1 if a task could not run.",
		Example: "  understudy doctor",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		exam := doctor.Exam{Config: a.settings.Now(), Scope: a.scope, DB: a.db, Library: a.library, Tell: a.showFinding}
		var report struct {
			Findings []doctor.Finding `json:"findings"`
			Healthy  bool             `json:"healthy"`
		}
		report.Findings, report.Healthy = exam.Run(ctx)
		if err := a.show(report, func() {}); err != nil || report.Healthy {
			return err
		}
		return exitCode(1)
	})
}

func (a *app) showFinding(f doctor.Finding) {
	if a.json {
		return
	}
	colour := map[string]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failed: red}[f.Status]
	if a.out.printf("%s %-9s %s\n", styled{colour, fmt.Sprintf("%-7s", f.Status)}, f.Area, f.Detail); f.Fix != "" {
		a.out.printf("%17s %s\n", "fix:", block(f.Fix))
	}
}
