package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/project/check"
	"understudy/internal/text"
)

func init() { register(working, (*ui).runCommand) }

func (u *ui) runCommand() *cobra.Command {
	var task agent.Task
	var checks []string
	cmd := u.command(&cobra.Command{
		Use:   "run TASK",
		Short: "Have the local model do a task in a container, and stage what it wrote",
		Long: "Have the local model do a task in a container. Its answer and the staged diff go to standard output, " +
			"and its steps to standard error. Piped input is its context. The exit code is 1 if a check did not pass, or the run did not finish.",
		Example: `  understudy run "Rename ParseAll to Parse, and update the callers" --check "go test ./..." --attempts 3
  go test ./... | understudy run "Fix the function that fails" --file parser.go`,
	}, 1, anyNumber, func(ctx context.Context, args []string) error {
		here, err := u.here()
		if err != nil {
			return err
		}
		task.Text, task.Dir, task.Watch = strings.Join(args, " "), here, u.showEvent
		for _, paths := range [][]string{task.Files, task.WriteGlobs} {
			for i := range paths {
				paths[i] = from(here, paths[i])
			}
		}
		task.ForEach = from(here, task.ForEach)
		if task.Checks, err = parseChecks(checks); err != nil {
			return err
		}
		if isPiped(os.Stdin) {
			slow := time.AfterFunc(5*time.Second, func() {
				newScreen(os.Stderr).printf("Waiting for the input that is piped in to end. If there is none, add </dev/null.\n")
			})
			input, err := u.readInput(os.Stdin)
			if slow.Stop(); err != nil {
				return err
			}
			task.Context = string(input)
		}
		result, err := u.call.RunAgent(ctx, task)
		if u.err.clearStatus(); err != nil {
			return err
		}
		if err := u.showRun(context.WithoutCancel(ctx), result); err != nil || result.Succeeded() {
			return err
		}
		return exitCode(1)
	})
	u.allowsHosts(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&task.Unchecked, "no-check", false, "leave out the project's own check")
	flags.StringArrayVar(&task.Files, "file", nil, "put this `FILE`, or FILE:FIRST-LAST, in the prompt; may be repeated")
	flags.StringArrayVar(&checks, "check", nil, "a `COMMAND` that must pass on the result, or the model retries; may be repeated")
	flags.StringArrayVar(&task.WriteGlobs, "write", nil, "change only what matches this `GLOB`; may be repeated")
	flags.IntVar(&task.Attempts, "attempts", 0, "make up to `N` fresh tries, until one passes the check")
	flags.StringVar((*string)(&task.Strategy), "strategy", "auto", "`HOW` the model works: loop gives it tools, direct shows it the code, auto chooses")
	flags.StringSliceVar(&task.Escalate, "escalate", nil, "after a failed attempt, go on with the next of these `MODELS`")
	flags.StringVar(&task.ForEach, "for-each", "", "do the task once for each file that matches `GLOB`; {file} stands for it")
	flags.StringVar(&task.Containing, "containing", "", "of those, take only the files that hold `TEXT`")
	flags.StringArrayVar(&task.Keep, "keep", nil, keepUsage)
	flags.StringVar(&task.On, "on", "", "start from the staged change `ID`")
	flags.StringVar(&task.ContinueFrom, "continue", "", "go on from the change `ID` and its conversation")
	flags.BoolVar(&task.SelfVerify, "self-verify", false, "have the model review its own work")
	flags.StringSliceVar(&task.AllowedTools, "tools", nil, "give the model only these `TOOLS`, such as read_file,stage_edit")
	flags.StringVar(&task.Params.Model, "model", "", "the `MODEL` to use")
	flags.StringVar(&task.Provider, "provider", "", "the configured `PROVIDER` to use")
	flags.IntVar(&task.MaxSteps, "max-steps", 0, "stop after `N` replies of the model")
	flags.Var((*seconds)(&task.Timeout), "timeout", "stop after this `TIME`, such as 90s or 10m")
	return cmd
}

// from takes a relative path or glob to start at a folder.
func from(dir, path string) string {
	rest := strings.TrimPrefix(path, "!")
	if rest == "" || filepath.IsAbs(rest) {
		return path
	}
	return path[:len(path)-len(rest)] + filepath.Join(dir, rest)
}

func parseChecks(commands []string) (checks [][]string, err error) {
	for _, command := range commands {
		if strings.TrimSpace(command) == "" {
			return nil, errors.New("a --check is empty; give a command, or leave it out")
		}
		argv := check.ArgvOf(command)
		if argv == nil {
			return nil, errors.New("--check has {file} inside quotes, where the shell would not fill it in; make it a word of its own")
		}
		checks = append(checks, argv)
	}
	return checks, nil
}

func (u *ui) showEvent(e agent.Event) {
	step := styled{dim, fmt.Sprintf("%2d", e.Step)}
	switch subject := text.Shorten(e.Subject, 80); {
	case e.Notice != "":
		u.err.printf("%s\n", styled{dim, e.Notice})
	case e.Tool == "":
		u.err.showStatus(fmt.Sprintf("%s waiting for %s…", step.text, e.Model))
	case e.Failure == "":
		u.err.printf("%s %s %s\n", step, styled{cyan, e.Tool}, subject)
	default:
		u.err.printf("%s %s %s: %s\n", step, styled{cyan, e.Tool}, subject, styled{red, text.Shorten(e.Failure, 100)})
	}
}

func (u *ui) showRun(ctx context.Context, r *agent.Result) (err error) {
	shown := u.show(r, func() {
		u.warn(r.Warnings...)
		u.warn(r.ContextWarning)
		if r.FinalAnswer != "" {
			u.out.printf("%s\n", block(r.FinalAnswer))
		}
		if r.Change != nil {
			u.out.printf("\n")
			_, err = u.printPatch(ctx, change.Selection{Change: r.Change}, app.DiffOptions{})
		}
		u.err.printf("\n%s\n", styled{dim, fmt.Sprintf("%s, %s, %.1f s. Transcript: understudy log %s",
			r.Usage.Model, text.Count(r.Usage.LLMCalls, "step"), float64(r.Usage.ElapsedMs)/1000, shortID(r.RunID))})
		if r.Change == nil && r.Aborted != "" {
			u.err.printf("%s %s\n", styled{yellow, "unfinished:"}, r.Aborted)
		}
		if u.showChecks(r); r.Tried != "" {
			u.err.printf("%s\n", r.Tried)
		}
		if u.receipt(r.Receipt); r.Change == nil {
			u.err.printf("No file was changed.\n")
		}
	})
	return cmp.Or(shown, err)
}

func (u *ui) showChecks(r *agent.Result) {
	if v := r.Verification; v != nil {
		u.err.printf("The model's own review: %s. %s\n", v.Verdict, v.Reason)
	}
	switch c := r.Check; {
	case c == nil:
	case c.Reason != "":
		u.err.printf("%s %s\n%s\n", styled{red, "The check did not pass:"}, c.Reason, block(c.OutputTail))
	case !c.Passed:
		u.err.printf("%s\n%s\n", styled{red, fmt.Sprintf("The check failed, with exit code %d:", c.ExitCode)}, block(c.OutputTail))
	case c.BaselinePassed != nil && *c.BaselinePassed:
		u.err.printf("%s, as it did before the work.\n", styled{green, "The check passed"})
	default:
		u.err.printf("%s\n", styled{green, "The check passed."})
	}
}
