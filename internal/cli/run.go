package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"understudy/internal/agent"
	"understudy/internal/text"
)

func (a *app) runCommand() *cobra.Command {
	var task agent.Task
	cmd := a.command(&cobra.Command{
		Use:   "run TASK",
		Short: "Have the local model do a task in a container, and stage what it wrote",
		Long: "Have the local model do a task in a container. Its answer and the staged diff go to standard output, " +
			"and its steps to standard error. Piped input is its context. The exit code is 1 if the run did not finish.",
		Example: `  understudy run "Rename ParseAll to Parse, and update the callers"
  go test ./... | understudy run "Fix the function that fails" --file parser.go`,
	}, 1, -1, func(ctx context.Context, args []string) error {
		task.Text, task.Dir, task.Watch = strings.Join(args, " "), a.here(), a.showEvent
		for i, file := range task.Files {
			task.Files[i], _ = filepath.Abs(file) // with no working directory, the policy refuses it
		}
		if info, err := os.Stdin.Stat(); err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeNamedPipe != 0) {
			input, err := a.readInput(os.Stdin)
			if err != nil {
				return err
			}
			task.Context = string(input)
		}
		result, err := a.agent.Run(ctx, a.scope, task)
		if a.err.clearStatus(); err != nil {
			return err
		}
		if err := a.showRun(context.WithoutCancel(ctx), result); err != nil || result.Aborted == "" {
			return err
		}
		return exitCode(1)
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&task.Files, "file", nil, "put this `FILE` in the prompt; may be repeated")
	flags.StringSliceVar(&task.AllowedTools, "tools", nil, "give the model only these `TOOLS`, such as read_file,stage_edit")
	flags.StringVar(&task.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&task.Provider, "provider", "", "the configured `PROVIDER` to use")
	flags.IntVar(&task.MaxSteps, "max-steps", 0, "stop after `N` replies of the model")
	flags.Var((*seconds)(&task.Timeout), "timeout", "stop after this `TIME`, such as 90s or 10m")
	return cmd
}

func (a *app) showEvent(e agent.Event) {
	step := styled{dim, fmt.Sprintf("%2d", e.Step)}
	switch subject := text.Shorten(e.Subject, 80); {
	case e.Tool == "":
		a.err.showStatus(fmt.Sprintf("%s waiting for %s…", step.text, e.Model))
	case e.Failure == "":
		a.err.printf("%s %s %s\n", step, styled{cyan, e.Tool}, subject)
	default:
		a.err.printf("%s %s %s: %s\n", step, styled{cyan, e.Tool}, subject, styled{red, text.Shorten(e.Failure, 100)})
	}
}

func (a *app) showRun(ctx context.Context, r *agent.Result) (err error) {
	shown := a.show(r, func() {
		a.warn(r.Warnings)
		if r.ContextWarning != "" {
			a.warn([]string{r.ContextWarning})
		}
		if r.FinalAnswer != "" {
			a.out.printf("%s\n", block(r.FinalAnswer))
		}
		if r.Change != nil {
			a.out.printf("\n")
			err = a.printPatch(ctx, r.Change.Ops)
		}
		a.err.printf("\n%s\n", styled{dim, fmt.Sprintf("%s, %s, %.1f s. Transcript: understudy log %s",
			r.Usage.Model, text.Count(r.Usage.LLMCalls, "step"), float64(r.Usage.ElapsedMs)/1000, shortID(r.RunID))})
		if r.Change == nil && r.Aborted != "" {
			a.err.printf("%s %s\n", styled{yellow, "unfinished:"}, r.Aborted)
		}
		if a.err.receipt(r.Receipt); r.Change == nil {
			a.err.printf("No file was changed.\n")
		}
	})
	return cmp.Or(shown, err)
}
