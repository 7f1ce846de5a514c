package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"understudy/executor"
	"understudy/internal/app"
	"understudy/internal/cli/clientconfig"
	"understudy/internal/config"
	"understudy/internal/project/onboard"
	"understudy/internal/text"
)

func init() { register(settingUp, (*ui).initCommand) }

func (u *ui) initCommand() *cobra.Command {
	w := &wizard{ui: u, asker: asker{to: u.err, in: bufio.NewReader(os.Stdin)}, Written: []written{}}
	var hosts []string
	cmd := bare(&cobra.Command{
		Use:   "init",
		Short: "Work out how to install and check this project, try that, and save it",
		Long: "Propose this project's installs from its lockfiles, the hosts of your registries, and its check. " +
			"Try them in containers, and write the project's entry in your config. " +
			"A host that only the project's files name is allowed only if you say so, and never by --yes.",
		Example: "  understudy init\n  understudy init --yes --allow-host git.example.com",
	}, 0, 0, func(ctx context.Context, _ []string) error {
		if err := u.begin(ctx, app.Configure); err != nil {
			return err
		}
		return w.initProject(u.withNotices(ctx), hosts)
	})
	cmd.Flags().BoolVarP(&w.yes, "yes", "y", false, "ask nothing")
	cmd.Flags().StringSliceVar(&hosts, "allow-host", nil, "let the installs reach this `HOST` too; may be repeated")
	return cmd
}

func (w *wizard) initProject(ctx context.Context, hosts []string) error {
	dir, err := w.here()
	if err != nil {
		return err
	}
	w.err.showStatus("looking for lockfiles, and for your registries…")
	entry, err := w.call.ProposeEntry(ctx, dir, hosts)
	if err != nil {
		return err
	}
	if w.showProposal(entry); len(entry.Setup) > 0 {
		if agreed, err := w.confirm(ctx, "Try that? Those hosts can be sent whatever the container can read."); !agreed {
			return err
		}
	}
	trial, err := w.call.TryEntry(ctx, entry, func(step config.Setup, host string) (bool, error) {
		if w.yes {
			return false, nil
		}
		answer, err := w.ask(ctx, fmt.Sprintf("`%s` wants %s, which is not your registry. Allow it?", text.JoinCommand(step.Argv), host), "no", "yes", "no")
		return answer == "yes", err
	})
	if err != nil {
		return fmt.Errorf("the config is as it was. %w", err)
	}
	w.showTrial(trial)
	edit := clientconfig.Edit{Path: w.call.Config.Path}
	if edit.Old, edit.New, _, err = w.call.Config.WithEntry(trial.Entry); err != nil {
		return err
	}
	if err := w.offer(ctx, "understudy's config", edit); err != nil {
		return err
	}
	result := struct {
		*onboard.Trial
		Written []written `json:"written"`
	}{trial, w.Written}
	return w.show(result, func() {
		if len(w.Written) > 0 {
			w.out.printf("Saved in %s. A server that is running takes it at its next start.\n", edit.Path)
		}
	})
}

func (w *wizard) showProposal(entry config.Entry) {
	w.err.printf("%s\n", styled{bold, "The project is " + entry.Path})
	if len(entry.Setup) == 0 {
		w.err.printf("It has nothing to install.\n")
	}
	for _, step := range entry.Setup {
		w.err.printf("install: %s\n     in: %s\n", text.JoinCommand(step.Argv), filepath.Join(entry.Path, step.Dir))
		w.err.printf("  hosts: %s\n", cmp.Or(strings.Join(step.AllowHosts, ", "), "none"))
	}
}

// shownOfAFailure is how much of a failed check's output is shown.
const shownOfAFailure = 1500

func (w *wizard) showTrial(trial *onboard.Trial) {
	switch ran := trial.Checked; {
	case ran == nil:
	case ran.ExitCode == 0:
		w.err.printf("%s\n", styled{green, "The check passes."})
	default:
		w.err.printf("%s\n", block(text.Tail(strings.TrimSpace(text.StripEscapes(ran.Stdout+"\n"+ran.Stderr)), shownOfAFailure)))
		w.err.printf("%s\n", styled{red, fmt.Sprintf("The check fails on the project as it is, with exit code %d.", ran.ExitCode)})
		w.explain(*ran, executor.Info{})
	}
	for _, note := range trial.Notes {
		w.err.printf("%s\n", block(note))
	}
}
