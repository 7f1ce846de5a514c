// Package workercli hands a task to a coding agent's CLI, such as Qwen Code. That
// runs in a container, and reaches the model only through the server's gateway.
package workercli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Worker is safe for concurrent use.
type Worker struct {
	providers model.Providers
	sandbox   *sandbox.Sandbox
	agent     *agent.Agent
}

// New returns a worker that falls back on the built-in agent.
func New(providers model.Providers, box *sandbox.Sandbox, builtIn *agent.Agent) *Worker {
	return &Worker{providers: providers, sandbox: box, agent: builtIn}
}

// Task is a piece of work. Its files may be relative to Dir.
type Task struct {
	Source       string // the tool, for the change and for auto_commit
	Text         string
	Dir          string
	Files        []string // only named
	ContextFiles []string // put into the prompt
	On           string

	// These default to the config's for the worker.
	Provider string
	Params   model.Params
	Timeout  config.Seconds
}

// Result is how the task ended.
type Result struct {
	Status       string   `json:"status"` // success, error or timeout
	ReturnCode   int      `json:"return_code"`
	Stdout       string   `json:"stdout"`
	Stderr       string   `json:"stderr"`
	StdoutID     string   `json:"stdout_id,omitempty"`
	StderrID     string   `json:"stderr_id,omitempty"`
	FilesChanged []string `json:"files_changed"` // relative to the working folder
	Warning      *string  `json:"warning"`
	Error        string   `json:"error,omitempty"`
	Worker       string   `json:"worker"` // the CLI, or BuiltIn
	change.Receipt
	CommitID string        `json:"commit_id,omitempty"` // with auto_commit
	Sandbox  executor.Info `json:"sandbox"`
	Usage    model.Usage   `json:"usage"`

	notes []string
}

// BuiltIn names the agent that does the task where no CLI can.
const BuiltIn = "built-in"

// Run does a task, and stages what it wrote.
func (w *Worker) Run(ctx context.Context, scope *policy.Scope, task Task) (*Result, error) {
	if strings.TrimSpace(task.Text) == "" {
		return nil, errors.New("the task is empty; say what is to be done, and in which files")
	}
	session, err := w.sandbox.OpenOn(ctx, scope, task.Dir, task.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	if dir, err := session.Stat(ctx, session.Dir); err != nil || dir.Type != executor.Dir {
		return nil, cmp.Or(err, fmt.Errorf("working_dir: %s is not a folder", session.Dir))
	}
	settings := session.Config.Worker
	task.Provider, task.Params.Model, task.Timeout = cmp.Or(task.Provider, settings.Provider), cmp.Or(task.Params.Model, settings.Model), cmp.Or(task.Timeout, settings.Timeout)
	background, notes, err := brief(ctx, session, task)
	if err != nil {
		return nil, err
	}
	var result *Result
	why := "commands are turned off"
	if session.Config.CommandsOff() == nil {
		why = settings.CLI + " is not installed where the container can find it"
		result, err = w.byCLI(ctx, session, task, opening+"\n\n"+background+task.Text+"\n\n"+closing)
	}
	if result == nil && err == nil {
		notes = append(notes, why+", so the built-in agent did the task")
		result, err = w.byAgent(ctx, session, task, background)
	}
	if err != nil {
		return nil, err
	}
	result.notes = slices.Concat(notes, result.notes)
	w.finish(ctx, session, task, result)
	return result, nil
}

// maxArgumentBytes is below the kernel's limit on one argument.
const maxArgumentBytes = 100_000

// byCLI returns nil if there is no such program.
func (w *Worker) byCLI(ctx context.Context, session *sandbox.Session, task Task, prompt string) (*Result, error) {
	provider, err := w.providers.Get(task.Provider)
	if err != nil {
		return nil, err
	}
	m, err := model.Open(ctx, provider, task.Params)
	if err != nil {
		return nil, err
	}
	g, cli, began := &gateway{model: m}, session.Config.Worker.CLI, time.Now()
	cmd := sandbox.Command{
		By: policy.Operator(), Timeout: task.Timeout, Gateway: g,
		Env: []string{"OPENAI_BASE_URL=" + executor.GatewayURL + "/v1", "OPENAI_MODEL=" + m.Info().Name, "OPENAI_API_KEY=none"},
	}
	if len(prompt) > maxArgumentBytes { // the CLI puts its input before the argument
		prompt, cmd.Stdin = closing, strings.NewReader(strings.TrimSuffix(prompt, closing))
	}
	cmd.Argv = []string{
		cli, "-p", prompt, "--auth-type", "openai", "--approval-mode", "yolo", "--output-format", "text",
		"--allowed-tools", "write_file", "edit", "read_file", "run_shell_command", "glob", "grep_search", "list_directory", "monitor",
	}
	ran, runErr := session.Exec(ctx, cmd)
	if ran.NotFound(cli) {
		return nil, nil
	}
	result := &Result{
		Status: "error", ReturnCode: ran.ExitCode, Stdout: ran.Stdout, Stderr: ran.Stderr, StdoutID: ran.StdoutID, StderrID: ran.StderrID,
		Worker: cli, Sandbox: session.Info(), notes: session.Warnings(),
	}
	usage, modelErr := g.outcome()
	result.Usage, result.Usage.ElapsedMs = usage, time.Since(began).Milliseconds()
	switch {
	case runErr != nil:
		result.ReturnCode, result.Error = -1, sandbox.Cause(ctx, runErr).Error()
	case ran.TimedOut:
		result.Status, result.Error = "timeout", fmt.Sprintf("timed out after %v; split the task, or raise worker.timeout_s", task.Timeout.Duration())
	case modelErr != nil: // a CLI may exit 0 on that
		result.Error = modelErr.Error()
	case ran.ExitCode != 0:
		result.Error, result.notes = fmt.Sprintf("%s ended with exit code %d", cli, ran.ExitCode), append(result.notes, ran.Hints...)
	default:
		result.Status = "success"
	}
	result.Receipt, err = session.Stage(ctx, change.Origin{Source: task.Source, Summary: task.Text, Unfinished: result.Error})
	if err != nil {
		return nil, sandbox.NotStaged(err, result.Stdout)
	}
	return result, nil
}

func (w *Worker) byAgent(ctx context.Context, session *sandbox.Session, task Task, background string) (*Result, error) {
	ran, err := w.agent.Run(ctx, session.Scope, agent.Task{
		Unchecked: true,
		Text:      task.Text, Context: background, Dir: session.Dir, On: task.On, Provider: task.Provider, Params: task.Params, Timeout: task.Timeout,
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Status: "success", Stdout: ran.FinalAnswer, Error: ran.Aborted, Worker: BuiltIn, Receipt: ran.Receipt, Sandbox: ran.Sandbox, Usage: ran.Usage, notes: ran.Warnings}
	if ran.TimedOut {
		result.Status, result.ReturnCode = "timeout", 1
	} else if ran.Aborted != "" {
		result.Status, result.ReturnCode = "error", 1
	}
	return result, nil
}

func (w *Worker) finish(ctx context.Context, session *sandbox.Session, task Task, result *Result) {
	result.FilesChanged = []string{}
	if result.Change != nil {
		for _, path := range result.Change.Ops.Files().Paths() {
			result.FilesChanged = append(result.FilesChanged, filepath.ToSlash(session.Show(path)))
		}
		slices.Sort(result.FilesChanged)
	}
	switch {
	case result.Status != "success":
	case !session.Adds(result.Change):
		result.notes = append(result.notes, "the model answered, but changed no file; name the files, and say exactly what is to change in them")
	default:
		var err error
		if result.CommitID, err = session.AutoCommit(ctx, task.Source, result.Change); err != nil {
			result.notes = append(result.notes, err.Error())
		} else if result.CommitID != "" {
			result.Next = "It is committed. " + advice.Of(ctx).Say(advice.Undo, advice.Facts{ID: result.CommitID})
		}
	}
	if len(result.notes) > 0 {
		result.Warning = new(strings.Join(result.notes, "; "))
	}
}
