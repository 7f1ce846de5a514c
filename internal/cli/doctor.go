package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"understudy/internal/app/doctor"
)

func init() { register(settingUp, (*ui).doctorCommand) }

func (u *ui) doctorCommand() *cobra.Command {
	var repair bool
	cmd := u.stateless(&cobra.Command{
		Use:     "doctor",
		Short:   "Try a container, the toolchains, the model and the state, and say how to mend what fails",
		Long:    "Start a real container on each back end, and try the limits, the toolchains, the model, the GPU and the state. It exits 1 if a task could not run.",
		Example: "  understudy doctor",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		report := u.app.Examine(ctx, repair, u.showFinding)
		if err := u.show(report, func() {}); err != nil || report.Healthy {
			return err
		}
		return exitCode(1)
	})
	cmd.Flags().BoolVar(&repair, "repair", false, "if the state's database is damaged, save what can be read of it, and keep a copy as it was")
	return cmd
}

func (u *ui) showFinding(f doctor.Finding) {
	if u.json {
		return
	}
	colour := map[string]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failed: red}[f.Status]
	if u.out.printf("%s %-9s %s\n", styled{colour, fmt.Sprintf("%-7s", f.Status)}, f.Area, f.Detail); f.Fix != "" {
		u.out.printf("%17s %s\n", "fix:", block(f.Fix))
	}
}
