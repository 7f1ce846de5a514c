// Package agent runs a local model on a task. The loop and the model calls stay
// in the server; every read, edit and command happens in the run's one container.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/state"
	"understudy/policy"
)

// Agent is safe for concurrent use.
type Agent struct {
	settings *config.Live
	sandbox  *sandbox.Sandbox
	log      *Log
}

// New returns an agent that keeps its transcripts in log.
func New(settings *config.Live, box *sandbox.Sandbox, log *Log) *Agent {
	return &Agent{settings: settings, sandbox: box, log: log}
}

// Task is a piece of work. All but Text is optional.
type Task struct {
	Text         string
	Context      string
	Files        []string // put into the prompt
	Paths        []string // only named in it
	Dir          string
	AllowedTools []string
	Provider     string
	Params       model.Params
	MaxSteps     int // capped by the config
	Timeout      config.Seconds

	// Watch is told of each step and call as it happens, on Run's goroutine.
	Watch func(Event)
}

// Event is the start of a step or, if Tool is set, the end of a call.
type Event struct {
	Step, MaxSteps int
	Model          string
	Tool           string
	Subject        string // what the call was about, in the model's words: for a person, not for the caller
	Failure        string // likewise; "" if the call worked
}

// Result is a run's receipt. Only FinalAnswer may quote a file.
type Result struct {
	FinalAnswer string `json:"final_answer"`
	Aborted     string `json:"aborted,omitempty"` // why the run did not finish
	change.Receipt
	Steps          []Step        `json:"steps"`
	RunID          string        `json:"run_id"` // for `understudy log`
	ContextWarning string        `json:"context_warning,omitempty"`
	Warnings       []string      `json:"warnings,omitempty"`
	DelegatedBytes int           `json:"delegated_bytes"`
	Sandbox        executor.Info `json:"sandbox"`
	Usage          Usage         `json:"usage"`
	Note           string        `json:"note,omitempty"`
}

// Step is one reply of the model that called tools.
type Step struct {
	Step      int       `json:"step"`
	ToolCalls []Outcome `json:"toolCalls"`
}

// Outcome says whether a call worked. A command that exits non-zero has not.
type Outcome struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
}

// Usage is what a run cost.
type Usage struct {
	Provider         string `json:"provider"`
	Model            string `json:"model"`
	PromptTokens     int    `json:"promptTokens"`
	CompletionTokens int    `json:"completionTokens"`
	ElapsedMs        int64  `json:"elapsedMs"`
	LLMCalls         int    `json:"llmCalls"`
}

func (t Task) check() error {
	switch {
	case strings.TrimSpace(t.Text) == "":
		return errors.New("the task is empty; say what is to be done, and how to tell that it is")
	case len(t.Files) > maxFiles:
		return fmt.Errorf("files has %d items, past the limit of %d; name the rest in paths", len(t.Files), maxFiles)
	case t.MaxSteps < 0 || t.Timeout < 0 || t.Params.NumCtx < 0:
		return errors.New("max_steps, timeout_s and num_ctx must be more than 0")
	}
	return nil
}

// Run does a task and stages what it wrote. Once the model has replied, a
// failure, a timeout or the end of ctx gives a Result that is Aborted.
func (a *Agent) Run(ctx context.Context, scope *policy.Scope, task Task) (*Result, error) {
	if err := task.check(); err != nil {
		return nil, err
	}
	began, cfg := time.Now(), a.settings.Now()
	timeout := cmp.Or(task.Timeout, cfg.Limits.AgentTimeout).Duration()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v; raise timeout_s for a longer run", timeout))
	defer cancel()

	session, err := a.sandbox.Open(ctx, scope, task.Dir)
	if err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	defer session.End()
	l, err := newLoop(ctx, session, task)
	if err != nil {
		return nil, sandbox.Cause(ctx, err)
	}
	result := &l.result
	if err := l.run(ctx); err != nil && result.Usage.LLMCalls == 0 && ctx.Err() == nil {
		return nil, err
	} else if err != nil {
		result.Aborted = sandbox.Cause(ctx, err).Error()
	}
	result.Receipt, err = session.Stage(ctx, change.Origin{Source: "run_local_agent", Summary: task.Text, Unfinished: result.Aborted})
	if err != nil {
		return nil, err
	}
	if result.Note = "The answer is the model's own word: nothing has been checked."; result.ChangeID == "" {
		result.Note = "No file was changed. " + result.Note
	}
	result.RunID, result.Usage.ElapsedMs = state.NewID(), time.Since(began).Milliseconds()
	result.Warnings = slices.Concat(result.Warnings, session.Info().Warnings, l.workspace.hints)
	result.Sandbox = session.Info()
	err = a.log.add(context.WithoutCancel(ctx), Run{
		ID: result.RunID, StartedAt: began.UnixMilli(), Dir: session.Dir, Task: task.Text, Model: result.Usage.Model,
		ChangeID: result.ChangeID, Aborted: result.Aborted, Transcript: l.messages,
	})
	if err != nil {
		result.Warnings = append(result.Warnings, "the transcript could not be saved: "+err.Error())
	}
	return result, nil
}
