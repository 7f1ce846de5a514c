package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"understudy/executor"
	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lasting"
	"understudy/internal/text"
)

func init() { register(working, (*ui).shellCommand, (*ui).agentCommand) }

// sittingFlags are those of shell and agent.
type sittingFlags struct {
	on, name            string
	ports, keep, checks []string
}

const sittingExit = " The exit code is the program's, 1 if a check did not pass, or 125 if it could not be run."

func (u *ui) withSittingFlags(cmd *cobra.Command, f *sittingFlags) *cobra.Command {
	u.exitsWith(cmd, couldNotRun)
	u.allowsHosts(cmd)
	cmd.Flags().StringVar(&f.on, "on", "", "apply the staged change `ID` first")
	cmd.Flags().StringVar(&f.name, "name", "", "call the sandbox `NAME`, so that a shell can join it")
	cmd.Flags().StringArrayVar(&f.ports, "publish", nil, "show this `PORT` on your loopback, or as HOST:INSIDE under another number; may be repeated")
	cmd.Flags().StringArrayVar(&f.keep, "keep", nil, keepUsage)
	cmd.Flags().StringArrayVar(&f.checks, "check", nil, "at the end, verify the change with this `COMMAND`; may be repeated")
	return cmd
}

func (u *ui) shellCommand() *cobra.Command {
	var flags sittingFlags
	cmd := u.command(&cobra.Command{
		Use:   "shell [-- ARGV…]",
		Short: "Open a terminal in a container, and stage what was written when it ends",
		Long:  "Open a terminal in a container, and stage what was written when it ends. A second shell with the same --name joins the first." + sittingExit,
		Example: `  understudy shell
  understudy shell --name dev --publish 3000 -- npm run dev
  understudy shell --name dev`,
	}, 0, anyNumber, func(ctx context.Context, argv []string) error {
		return u.sit(ctx, flags, argv, func(s lasting.Sitting) (*app.AgentSat, error) {
			sat, err := u.call.Shell(ctx, s)
			return &app.AgentSat{Sat: sat}, err
		})
	})
	cmd.Flags().SetInterspersed(false)
	return u.withSittingFlags(cmd, &flags)
}

func (u *ui) agentCommand() *cobra.Command {
	var flags sittingFlags
	return u.withSittingFlags(u.command(&cobra.Command{
		Use:   "agent NAME [-- ARGS…]",
		Short: "Run your own coding agent in a container, and stage what it wrote",
		Long: "Run your own coding agent in a container, with its approval prompts off, and stage what it wrote. " +
			"NAME is claude, codex, qwen, or one of the config's agents. Its API key stays outside." + sittingExit,
		Example: `  understudy agent claude --check "make test"
  understudy agent codex -- exec "Fix the failing test"`,
		ValidArgs: config.KnownAgents,
	}, 1, anyNumber, func(ctx context.Context, args []string) error {
		return u.sit(ctx, flags, args[1:], func(s lasting.Sitting) (*app.AgentSat, error) { return u.call.OwnAgent(ctx, args[0], s) })
	}), &flags)
}

// sat is what shell and agent print as JSON.
type sat struct {
	*app.AgentSat
	change.Standing
}

func (u *ui) sit(ctx context.Context, flags sittingFlags, argv []string, run func(lasting.Sitting) (*app.AgentSat, error)) error {
	checks, err := parseChecks(flags.checks)
	if err != nil {
		return err
	}
	s, err := u.newSitting(ctx, flags, argv)
	if err != nil {
		return err
	}
	result, err := run(s)
	if err != nil {
		return err
	}
	if !u.json {
		u.showSat(context.WithoutCancel(ctx), result, len(checks) > 0)
	}
	if ctx.Err() != nil && result.Change != nil && len(checks) > 0 {
		return fmt.Errorf("the work is staged as %s, but its check was cancelled", shortID(result.ChangeID))
	}
	standing, err := u.checkSat(ctx, result, s.Dir, checks)
	if err != nil {
		return err
	}
	if err := u.show(sat{result, standing}, func() { u.nextSteps(result.Change, standing) }); err != nil {
		return err
	}
	if standing.Verdict != nil && !standing.Verdict.OK && len(checks) > 0 && result.ExitCode == 0 {
		return exitCode(1)
	}
	return exitAs(result.Ran)
}

func (u *ui) newSitting(ctx context.Context, flags sittingFlags, argv []string) (s lasting.Sitting, err error) {
	if s.Dir, err = u.here(); err != nil {
		return s, err
	}
	s.Name, s.On, s.Keep = flags.name, flags.on, flags.keep
	for _, given := range flags.ports {
		port, err := lasting.ParsePort(given)
		if s.Ports = append(s.Ports, port); err != nil {
			return s, err
		}
	}
	s.Command, s.Opened, s.Ended = u.personsCommand(argv, 0), u.introduce, func() {}
	s.Command.Stdin = commandInput()
	t := u.lendTerminal(&s.Command)
	if t == nil {
		s.Opened = func(b *lasting.Box) {
			if u.introduce(b); len(argv) == 0 && !isPiped(os.Stdin) {
				u.warn("its input or output is no terminal, so this runs without one")
			}
		}
		return s, nil
	}
	s.Ended = t.giveBack
	s.Opened = func(b *lasting.Box) {
		u.introduce(b)
		t.take()
	}
	if len(flags.keep) == 0 && !u.json {
		s.Ask = func(ignored executor.LeftOut) []string { return u.askToKeep(ctx, t, ignored) }
	}
	return s, nil
}

// introduce is given nil for a sandbox that is joined.
func (u *ui) introduce(b *lasting.Box) {
	if b == nil {
		return
	}
	u.warn(b.Warnings()...)
	u.explain(sandbox.Ran{}, b.Info())
	for _, port := range b.Ports {
		u.err.printf("%s\n", styled{dim, fmt.Sprintf("Port %d is at http://127.0.0.1:%d", port.Inside, port.Host)})
	}
}

// keepPatience is how long the question waits, since the work is not done until it is answered.
const keepPatience = 30 * time.Second

func (u *ui) askToKeep(ctx context.Context, t *terminal, ignored executor.LeftOut) []string {
	names := strings.Join(ignored.Examples, ", ")
	if more := ignored.Count - len(ignored.Examples); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	u.err.printf("Git ignores %s. To stage any, type paths or globs within %v; Enter drops them: ", names, keepPatience)
	line := t.line(keepPatience, ctx.Done())
	if line == "" {
		u.err.printf("\n")
	}
	globs, err := config.SplitCommand(strings.TrimSpace(line))
	if err != nil { // as of a star, which only a shell would mind
		return strings.Fields(line)
	}
	return globs
}

func (u *ui) showSat(ctx context.Context, r *app.AgentSat, willCheck bool) {
	u.warn(r.Warnings...)
	u.hint(r.Hints)
	if used := r.Usage; used.Requests > 0 {
		u.err.printf("%s\n", styled{dim, fmt.Sprintf("%s: %d tokens in, %d out.", text.Count(used.Requests, "request"), used.PromptTokens, used.CompletionTokens)})
	}
	if len(r.Usage.Removed) > 0 {
		u.hint([]string{"the gateway kept from the provider: " + strings.Join(r.Usage.Removed, ", ")})
	}
	if r.Resume != "" {
		u.err.printf("%s\n", styled{dim, "To resume in a sandbox, put the agent's own flags for that after: " + r.Resume})
	}
	switch {
	case r.Joined && willCheck:
		u.warn("nothing was checked, since only the command that opened the sandbox stages its work")
	case !r.Joined:
		if u.showStagedWork(ctx, r.Receipt); r.Change == nil && willCheck {
			u.warn("nothing was checked, since there is no change")
		}
	}
}

// showStagedWork is a receipt with a diffstat, and no next step.
func (u *ui) showStagedWork(ctx context.Context, r change.Receipt) {
	if u.leftOut(r.LeftOut); r.Change == nil {
		u.err.printf("Nothing was written, so nothing is staged.\n")
		return
	}
	u.announce(r.Change)
	stat, err := u.call.Stat(ctx, change.Selection{Change: r.Change}, nil)
	if err != nil {
		u.warn(err.Error())
		return
	}
	u.err.stat(stat, 20)
	for _, op := range r.Change.Ops.Files() {
		if note := op.ReviewNote(words); note != "" {
			u.warn(nearby(op.Abs()) + " needs review: " + note)
		}
	}
}

func (u *ui) checkSat(ctx context.Context, r *app.AgentSat, dir string, checks [][]string) (change.Standing, error) {
	if r.Change == nil {
		return change.Standing{}, nil
	}
	standing := u.call.Standing(change.Selection{Change: r.Change})
	for _, argv := range checks {
		one := check.Spec{Command: u.personsCommand(argv, 0), From: dir}
		one.Tell = func(notice string) { u.err.printf("%s\n", styled{dim, notice}) }
		one.Tell("checking: " + text.JoinCommand(argv))
		result, err := u.call.Verify(ctx, r.ChangeID, one)
		if err != nil {
			return standing, errors.Join(fmt.Errorf("the work is staged as %s, but was not checked", shortID(r.ChangeID)), err)
		}
		u.hint(result.Hints)
		standing = result.Standing
	}
	return standing, nil
}
