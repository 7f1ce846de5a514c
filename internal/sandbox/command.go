package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Command is one program to run.
type Command struct {
	Argv    []string
	Dir     string
	Timeout config.Seconds // zero: the configured one, or none for a caller who watches
	By      policy.Caller  // who chose it
	On      string         // a change to apply first; not for Exec
	Keep    []string       // globs of files to stage though git ignores them; only for Run

	Env     []string
	Gateway http.Handler
	// Helper is set for a program that understudy itself relies on, which no project's environment may stand in for.
	Helper bool

	// These are for a lasting container. Unlimited lifts the default timeout.
	Terminal  *executor.Terminal
	Started   func(pid int)
	Unlimited bool

	Stdin io.Reader
	// Stdout and Stderr get the output as it comes. Where nil, it is in the result.
	Stdout, Stderr io.Writer
	// Filter, if set, rewrites each stream on its way there. RawOut and RawErr, if set, get each as it was.
	Filter         func(io.Writer) io.WriteCloser
	RawOut, RawErr *output.Capture
}

// Check says why the command may not be run.
func (c Command) Check(cfg *config.Config) error {
	switch {
	case slices.ContainsFunc(c.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }):
		return errors.New("argv holds a NUL character, which no program can be given")
	case c.Timeout < 0:
		return errors.New("the timeout must be more than 0 seconds")
	case c.By.MayRunAnything() && len(c.Argv) > 0:
		return nil
	}
	return cfg.MayRun(c.Argv)
}

// Ran is how a command ended, and what it printed.
type Ran struct {
	ExitCode   int    `json:"exit_code"`
	TimedOut   bool   `json:"timed_out"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	StdoutID   string `json:"stdout_id,omitempty"` // for get_output, if it was cut
	StderrID   string `json:"stderr_id,omitempty"`
	DurationMs int64  `json:"duration_ms"`

	Hindrances

	Refused  []executor.Refusal `json:"-"`
	Signaled bool               `json:"-"` // as in executor.Exit
	timeout  time.Duration
}

// Hindrances is the part that the container had in how a command ended.
type Hindrances struct {
	Limit        policy.Limit `json:"limit,omitempty"` // the one that ended it
	RefusedHosts []string     `json:"refused_hosts,omitempty"`
	Hints        []string     `json:"hints,omitempty"` // where the sandbox may be why it failed
}

// Exec runs a command in the session's container. cmd.Dir is a real path, or empty.
func (s *Session) Exec(ctx context.Context, cmd Command) (Ran, error) {
	if err := cmd.Check(s.Config); err != nil {
		return Ran{}, err
	}
	limits := s.Config.Limits
	if cmd.Timeout == 0 && !cmd.By.Watches() && !cmd.Unlimited {
		cmd.Timeout = limits.RunCommandTimeout
	}
	stdout, stderr := s.sandbox.outputs.NewCapture(limits.RunCommandOutputChars), s.sandbox.outputs.NewCapture(limits.RunCommandOutputChars)
	printed := output.NewCapture(16 << 10)
	out := cmd.outlet(cmp.Or(cmd.Stdout, io.Writer(stdout)), printed, cmd.RawOut)
	errOut := cmd.outlet(cmp.Or(cmd.Stderr, io.Writer(stderr)), printed, cmd.RawErr)
	command := executor.Command{
		Argv: cmd.Argv, Dir: cmp.Or(cmd.Dir, s.Dir), Timeout: cmd.Timeout.Duration(), Stdin: cmd.Stdin, Env: cmd.Env, Gateway: cmd.Gateway,
		Stdout: out, Stderr: errOut, Refusing: refusalsTo(ctx), Terminal: cmd.Terminal, Started: cmd.Started,
	}
	if cmd.Terminal != nil { // a notice would garble the screen, and hours of output say nothing of the exit code
		command.Refusing, out.copies = nil, nil
	}
	if !cmd.Helper {
		command.Environments = s.environments(command.Dir)
	}
	exit, err := s.Run(ctx, command)
	out.flush()
	errOut.flush()
	ran := Ran{ExitCode: exit.Code, TimedOut: exit.Limit == policy.LimitTime, DurationMs: exit.Duration.Milliseconds(), Refused: exit.Refused, timeout: command.Timeout}
	ran.Limit, ran.Signaled = exit.Limit, exit.Signaled
	for _, r := range exit.Refused {
		ran.RefusedHosts = append(ran.RefusedHosts, r.Host)
	}
	said, _ := printed.Close()
	ran.Hints = diagnosis{words: advice.Of(ctx), config: s.Config, scope: s.Scope, info: s.Info(), command: command, exit: exit, printed: said}.hints()
	ran.Stdout, ran.StdoutID = stdout.Close()
	ran.Stderr, ran.StderrID = stderr.Close()
	return ran, err
}

// Abridge leaves of a stream that has more than so many bytes only its last line, and the id of all of it.
func (s *Sandbox) Abridge(ran Ran, most int) Ran {
	abridge := func(printed, id string) (string, string) {
		var err error
		if len(printed) > most && id == "" {
			id, err = s.outputs.Save(printed)
		}
		if len(printed) <= most || err != nil { // what cannot be saved stays in the result
			return printed, id
		}
		return output.LastLine(printed), id
	}
	ran.Stdout, ran.StdoutID = abridge(ran.Stdout, ran.StdoutID)
	ran.Stderr, ran.StderrID = abridge(ran.Stderr, ran.StderrID)
	return ran
}

// CommandResult is the result of a command in a container of its own.
type CommandResult struct {
	Ran
	Sandbox executor.Info `json:"sandbox"`
	change.Receipt
	Warnings []string `json:"warnings,omitempty"`
}

// BriefResult is a CommandResult with nothing that is empty, or that the caller knows.
type BriefResult struct {
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout,omitempty"` // if it was cut, it names its id
	Stderr   string `json:"stderr,omitempty"`
	Hindrances
	change.BriefReceipt
	Warnings []string `json:"warnings,omitempty"`
}

// Brief returns that.
func (r *CommandResult) Brief() BriefResult {
	return BriefResult{r.ExitCode, r.Stdout, r.Stderr, r.Hindrances, r.Briefly(), r.Warnings}
}

// Run runs one command in a fresh container and stages what it wrote, under the name of source.
func (s *Sandbox) Run(ctx context.Context, scope *policy.Scope, source string, cmd Command) (*CommandResult, error) {
	if err := cmd.Check(s.settings.Now()); err != nil {
		return nil, err
	}
	session, err := s.openFor(ctx, scope, cmd)
	if err != nil {
		return nil, err
	}
	defer session.End()
	if err := session.KeepMatching(ctx, cmd.Keep); err != nil {
		return nil, err
	}
	cmd.Dir = ""
	ran, runErr := session.Exec(ctx, cmd)
	if isExposed(runErr) {
		return nil, runErr
	}
	origin := change.Origin{Source: source, Summary: text.JoinCommand(cmd.Argv)}
	if runErr != nil {
		runErr = Cause(ctx, runErr)
		origin.Unfinished = runErr.Error()
	} else if ran.TimedOut {
		origin.Unfinished = fmt.Sprintf("timed out after %v", ran.timeout)
	} else if ran.Limit != "" {
		origin.Unfinished = fmt.Sprintf("ended by the limit sandbox.%s", ran.Limit)
	} else if signal := ran.ExitCode - 128; signal > 0 && signal < 32 {
		origin.Unfinished = fmt.Sprintf("ended by signal %d", signal)
	}
	receipt, err := session.Stage(ctx, origin)
	if err != nil {
		return nil, errors.Join(runErr, s.withOutput(ran, err))
	}
	if runErr != nil {
		return nil, &Interrupted{Cause: runErr, Receipt: receipt}
	}
	return &CommandResult{Ran: ran, Sandbox: session.Info(), Receipt: receipt, Warnings: session.Warnings()}, nil
}

// withOutput adds what a command printed to the error of its staging. That may be all that is left of its work.
func (s *Sandbox) withOutput(ran Ran, cause error) error {
	const most = 1500
	var printed string
	for _, stream := range []struct{ name, text, id string }{{"stdout", ran.Stdout, ran.StdoutID}, {"stderr", ran.Stderr, ran.StderrID}} {
		if len(stream.text) > most && stream.id == "" {
			stream.id, _ = s.outputs.Save(stream.text) // the disk may have no room for that either
		}
		if stream.id != "" {
			stream.name += " (get_output has it under id " + stream.id + ")"
		}
		if len(stream.text) > most {
			stream.text = text.Head(stream.text, most/3) + "\n[…]\n" + text.Tail(stream.text, most*2/3)
		}
		if stream.text != "" {
			printed += "\n" + stream.name + ":\n" + strings.TrimSuffix(stream.text, "\n")
		}
	}
	return fmt.Errorf("the command ended with exit code %d, but nothing that it wrote is staged: %w%s", ran.ExitCode, cause, printed)
}

// openFor starts the container for one command. What that compiles is kept, unless a staged change has a part in it.
func (s *Sandbox) openFor(ctx context.Context, scope *policy.Scope, cmd Command) (*Session, error) {
	switch {
	case cmd.On != "":
		return s.OpenOn(ctx, scope, cmd.Dir, cmd.On)
	case cmd.By.IsPerson():
		return s.OpenAs(ctx, scope, Opening{Dir: cmd.Dir, Filling: executor.FillsTrusted})
	}
	return s.OpenAs(ctx, scope, Opening{Dir: cmd.Dir, Filling: executor.FillsApart})
}

// Try runs one command in a fresh container, and drops what it wrote.
func (s *Sandbox) Try(ctx context.Context, scope *policy.Scope, cmd Command) (Ran, error) {
	session, err := s.OpenOn(ctx, scope, cmd.Dir, cmd.On)
	if err != nil {
		return Ran{}, err
	}
	defer session.End()
	cmd.Dir = ""
	return session.Exec(ctx, cmd)
}

// NotFound reports whether the container has no such program.
func (r Ran) NotFound(program string) bool {
	return r.ExitCode == 127 && strings.HasPrefix(r.Stderr, program+": not found")
}
