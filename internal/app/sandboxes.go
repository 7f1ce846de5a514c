package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"understudy/executor"
	"understudy/internal/agent/owncli"
	"understudy/internal/sandbox"
	"understudy/internal/sandbox/lasting"
	"understudy/internal/state/usage"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// OpenedSandbox is one that a client has just opened.
type OpenedSandbox struct {
	ID       string        `json:"sandbox_id"`
	Sandbox  executor.Info `json:"sandbox"`
	IdleS    float64       `json:"idle_s"` // with no call for so long, it is staged and closed
	Warnings []string      `json:"warnings,omitempty"`
}

// OpenSandbox opens one for the caller's later calls. The source is the name of the tool.
func (c *Call) OpenSandbox(ctx context.Context, source, on string) (*OpenedSandbox, error) {
	if !c.serves {
		return nil, errors.New("a sandbox lasts only as long as its server; to keep one open from here, use `understudy shell --name NAME`")
	}
	if err := c.Config.CommandsOff(); err != nil {
		return nil, err
	}
	idle := c.Config.Limits.SandboxIdle
	b, err := c.sandboxes.Open(ctx, c.Scope, lasting.Opening{Source: source, Summary: "work in a sandbox", On: on, Client: c.client, Idle: idle.Duration()})
	if err != nil {
		return nil, err
	}
	return &OpenedSandbox{ID: b.Name, Sandbox: b.Info(), IdleS: float64(idle), Warnings: b.Warnings()}, nil
}

func (c *Call) sandboxFor(ctx context.Context, id string, cmd sandbox.Command) (*lasting.Box, error) {
	if words := advice.Of(ctx); cmd.On != "" || len(cmd.Keep) > 0 {
		return nil, errors.New("in a sandbox, " + words.Name("on") + " is given when it opens, and " + words.Name("keep") + " when it stages")
	}
	return c.sandboxes.Of(c.client, c.Scope, id)
}

// RunInSandbox runs a program in one of the caller's, and stages nothing.
func (c *Call) RunInSandbox(ctx context.Context, id string, cmd sandbox.Command) (*sandbox.CommandResult, error) {
	b, err := c.sandboxFor(ctx, id, cmd)
	if err != nil {
		return nil, err
	}
	cmd.By = c.caller
	ran, err := b.Run(ctx, cmd)
	if err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	return &sandbox.CommandResult{Ran: ran, Sandbox: b.Info()}, nil
}

// StartInSandbox is RunInSandbox for a program that goes on by itself.
func (c *Call) StartInSandbox(ctx context.Context, id string, cmd sandbox.Command) (*lasting.Started, error) {
	if id == "" {
		return nil, errors.New("only a sandbox keeps a process alive; give the " + advice.Of(ctx).Name("sandbox_id") + " of an open one")
	}
	b, err := c.sandboxFor(ctx, id, cmd)
	if err != nil {
		return nil, err
	}
	cmd.By = c.caller
	return b.Start(cmd)
}

// StageSandbox stages all that one of the caller's has written and, with closes, ends it.
// keep names files to stage though git ignores them. A person may name any sandbox.
func (c *Call) StageSandbox(ctx context.Context, id string, closes bool, keep []string) (staged *lasting.Staged, err error) {
	if c.caller.IsPerson() {
		staged, scope, err := c.sandboxes.StageNamed(ctx, id, closes, keep)
		if err == nil {
			c.Scope = scope
		}
		return staged, err
	}
	b, err := c.sandboxes.Of(c.client, c.Scope, id)
	if err != nil {
		return nil, err
	}
	if closes {
		return b.Close(ctx, lasting.Closing{Keep: keep})
	}
	return b.Stage(ctx, keep)
}

// ClientLeft stages and closes the sandboxes of a Waiter's Client.
func (a *App) ClientLeft(ctx context.Context, client string) {
	if !a.running.TryRLock() { // the server is closing them all
		return
	}
	defer a.running.RUnlock()
	a.opening.Lock()
	opened := a.parts
	a.opening.Unlock()
	if opened == nil || client == "" {
		return
	}
	if err := opened.sandboxes.CloseAll(ctx, client, "its client left"); err != nil {
		slog.Warn("a sandbox's work was not staged", "cause", err)
	}
}

var errNoPerson = fault.Denied.Errorf("only a person may do that, at the command line")

// Sandboxes lists those that are open, in any process that shares the state.
func (c *Call) Sandboxes() ([]lasting.Listed, error) {
	if !c.caller.IsPerson() {
		return nil, errNoPerson
	}
	return c.sandboxes.List(), nil
}

// shell starts bash if there is one. Its prompt says where it is.
var shell = []string{"sh", "-c", `export PS1="$0"; command -v bash >/dev/null && exec bash --norc; exec sh`}

// Shell runs a person's command, or else a shell, in a new sandbox or in the open one of that name.
func (c *Call) Shell(ctx context.Context, s lasting.Sitting) (*lasting.Sat, error) {
	if !c.caller.IsPerson() {
		return nil, errNoPerson
	}
	s.Source, s.Summary, s.Command.By = "shell", text.JoinCommand(s.Command.Argv), c.caller
	if len(s.Command.Argv) == 0 {
		s.Command.Argv, s.Summary = append(slices.Clone(shell), `(understudy) $PWD\$ `), "work in a shell"
	}
	sat, err := c.sandboxes.Sit(ctx, c.Scope, s)
	if !errors.Is(err, lasting.ErrOpen) {
		return sat, err
	}
	if s.On != "" || len(s.Ports)+len(s.Keep) > 0 || !c.Scope.Hosts().Empty() {
		return nil, errors.New("the sandbox " + s.Name + " is open already, and keeps the options that it was opened with; give only its name to join it")
	}
	s.Command.Dir = s.Dir
	s.Opened(nil)
	defer s.Ended()
	ran, err := c.sandboxes.Join(ctx, s.Name, s.Command)
	return &lasting.Sat{Ran: ran, Joined: true}, err
}

// AgentSat is the result of a person's own agent.
type AgentSat struct {
	*lasting.Sat
	Usage owncli.Used `json:"usage,omitzero"`
	// Resume starts the agent again. The command that an agent suggests itself would run it on the host.
	Resume string `json:"-"`
}

// OwnAgent runs a person's coding agent in a new sandbox. The command's Argv holds more arguments for it.
func (c *Call) OwnAgent(ctx context.Context, name string, s lasting.Sitting) (*AgentSat, error) {
	if !c.caller.IsPerson() {
		return nil, errNoPerson
	}
	agent, err := owncli.Prepare(c.Config, name, s.Dir, usage.Of(ctx))
	if err != nil {
		return nil, err
	}
	s.Source, s.Summary = "agent", text.JoinCommand(append([]string{name}, s.Command.Argv...))
	s.Gateway, s.Env, s.Home = agent.Gateway, agent.Env, &lasting.Home{Name: name, Seed: agent.Seed}
	hasStarted := false
	s.Command.Argv, s.Command.By, s.Command.Started = slices.Concat(agent.Argv, s.Command.Argv), c.caller, func(int) { hasStarted = true }
	switch sat, err := c.sandboxes.Sit(ctx, c.Scope, s); {
	case errors.Is(err, lasting.ErrOpen):
		return nil, errors.New("the sandbox " + s.Name + " is open already; give the agent another name, or join that with `understudy shell --name`")
	case err != nil:
		return nil, err
	case !hasStarted:
		return nil, agent.NotInstalled(sat.Sandbox.Image)
	default:
		return &AgentSat{sat, agent.Gateway.Used(), text.JoinCommand([]string{"understudy", "agent", name, "--"})}, nil
	}
}
