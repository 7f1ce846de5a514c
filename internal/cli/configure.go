package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"understudy/internal/app"
	"understudy/internal/cli/clientconfig"
	"understudy/internal/config"
)

// wizard is one run of configure. A flag answers its question.
type wizard struct {
	*ui
	asker
	baseURL, model, think, writeMode string
	clients                          []string
	pull, dryRun                     bool

	Written []written `json:"written"`
}

type written struct {
	Path   string `json:"path"`
	Backup string `json:"backup,omitempty"`
}

func init() { register(settingUp, (*ui).configureCommand) }

func (u *ui) configureCommand() *cobra.Command {
	w := &wizard{ui: u, asker: asker{to: u.err, in: bufio.NewReader(os.Stdin)}, Written: []written{}}
	cmd := bare(&cobra.Command{
		Use:   "configure",
		Short: "Choose a model, and register understudy with your MCP clients",
		Long: "Find the model server, choose a model, save that, and register understudy with your MCP clients. " +
			"It shows each edit first, keeps a backup, and changes nothing when it is run again.",
		Example: "  understudy configure\n  understudy configure --yes --model qwen3:8b --pull --client claude,codex",
	}, 0, 0, w.run)
	flags := cmd.Flags()
	flags.StringVar(&w.baseURL, "base-url", "", "the model server's `URL`; by default it is looked for")
	flags.StringVar(&w.model, "model", "", "the default `MODEL`")
	flags.BoolVar(&w.pull, "pull", false, "pull the model if it is not installed")
	flags.StringVar(&w.think, "think", "", "whether it thinks before it answers: true, false, or a `LEVEL` of the model's, such as low")
	flags.StringVar(&w.writeMode, "write-mode", "", "the `MODE`: propose, write to let a client commit, or ask to approve each commit")
	flags.StringSliceVar(&w.clients, "client", nil, "the `NAMES` to register with, of claude, codex, cursor, devin and vscode, or none; by default those that are installed")
	flags.BoolVarP(&w.yes, "yes", "y", false, "ask nothing, and take the defaults")
	flags.BoolVar(&w.dryRun, "dry-run", false, "show the edits, and make none")
	return cmd
}

func (w *wizard) run(ctx context.Context, _ []string) (err error) {
	if err := w.begin(ctx, app.Configure); err != nil {
		return err
	}
	clients, err := w.chosenClients()
	if err != nil {
		return err
	}
	cfg, choices := w.call.Config, config.Choices{WriteMode: config.WriteMode(w.writeMode)}
	if _, _, err := cfg.Revise(choices); err != nil { // before any question
		return err
	}
	if choices.Provider, err = w.chooseProvider(ctx); err != nil {
		return err
	}
	if w.writeMode == "" && len(clients) > 0 {
		mode, err := w.ask(ctx, "Should your agent apply staged changes with its own tools (propose), have understudy commit them (write), "+
			"or have understudy ask you before each commit (ask)?", string(cfg.WriteMode), "propose", "write", "ask")
		if choices.WriteMode = config.WriteMode(mode); err != nil {
			return err
		}
	}
	own := clientconfig.Edit{Path: cfg.Path}
	if own.Old, own.New, err = cfg.Revise(choices); err != nil {
		return err
	}
	if err := w.offer(ctx, "understudy's config", own); err != nil {
		return err
	}
	args, env := cfg.FoundBy()
	server := clientconfig.Server{Command: cfg.Binary, Args: append([]string{"serve"}, args...), Env: env, Passed: cfg.Variables()}
	var failed error
	for _, c := range clients {
		edits, err := c.Edits(server)
		if err != nil { // the others can still be done
			failed = errors.Join(failed, err)
		} else if err := w.offer(ctx, c.Label, edits...); err != nil {
			return err
		}
	}
	return errors.Join(w.show(w, func() { w.conclude(len(clients)) }), failed)
}

func (w *wizard) chosenClients() ([]clientconfig.Client, error) {
	all, err := clientconfig.Clients()
	for _, name := range w.clients {
		if err == nil && name != "none" && !slices.ContainsFunc(all, func(c clientconfig.Client) bool { return c.Name == name }) {
			err = fmt.Errorf("--client: %q is none of claude, codex, cursor, devin, vscode and none", name)
		}
	}
	return slices.DeleteFunc(all, func(c clientconfig.Client) bool {
		return w.clients == nil && !c.Installed() || w.clients != nil && !slices.Contains(w.clients, c.Name)
	}), err
}

func (w *wizard) offer(ctx context.Context, label string, edits ...clientconfig.Edit) error {
	if edits = slices.DeleteFunc(edits, func(e clientconfig.Edit) bool { return !e.Changes() }); len(edits) == 0 {
		w.err.printf("%s: nothing to change.\n", label)
		return nil
	}
	w.err.printf("\n%s\n", styled{bold, label + ":"})
	for _, e := range edits {
		w.err.patch([]byte(e.Patch()))
	}
	if w.dryRun {
		return nil
	}
	if agreed, err := w.confirm(ctx, "Make this edit?"); !agreed {
		return err
	}
	for _, e := range edits {
		backup, err := e.Apply()
		if err != nil {
			return err
		}
		if w.Written = append(w.Written, written{e.Path, backup}); backup != "" {
			w.err.printf("The old file is kept as %s\n", backup)
		}
	}
	return nil
}

func (w *wizard) conclude(clients int) {
	if len(w.Written) == 0 {
		w.out.printf("\nNo file was changed.\n")
	} else if clients > 0 {
		w.out.printf("\nDone. Restart your MCP client, so that it finds understudy.\n")
	} else {
		w.out.printf("\nDone.\n")
	}
	if clients == 0 && w.clients == nil {
		w.out.printf("No MCP client was found; --client names one. The command line needs none.\n")
	}
	w.out.printf("Next: `understudy doctor` checks this machine. Then, in a project:\n  understudy run \"Fix the failing test\" --check \"make test\"\n")
}
