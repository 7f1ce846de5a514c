package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/agent"
	"understudy/internal/agent/workercli"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

// Runner runs tasks as the tools would.
type Runner struct {
	Agent   *agent.Agent
	Worker  *workercli.Worker
	Sandbox *sandbox.Sandbox
	Changes *change.Store
	Log     *agent.Log
	Scope   *policy.Scope // whose deny rules hold in each project
}

// Terms says how the tasks are done. Two runs on the same terms can be joined.
type Terms struct {
	Suite     string         `json:"suite,omitempty"` // its folder's name; "" for the built-in tasks
	Provider  string         `json:"provider"`
	Strategy  agent.Strategy `json:"strategy"`
	Plain     bool           `json:"plain,omitempty"`    // one prompt, with the tests in it, and one reply
	NoCheck   bool           `json:"no_check,omitempty"` // no check and no write_globs
	ByWorker  bool           `json:"worker,omitempty"`
	Attempts  int            `json:"attempts"`
	MaxSteps  int            `json:"max_steps,omitempty"`
	MaxTokens int            `json:"max_tokens,omitempty"`
	Timeout   config.Seconds `json:"timeout_s,omitempty"` // of each task
}

// Options says who does the tasks, and how.
type Options struct {
	Terms
	Model string
}

func (o Options) params() model.Params { return model.Params{Model: o.Model, MaxTokens: o.MaxTokens} }

// Run does one task, and leaves nothing staged.
func (r Runner) Run(ctx context.Context, t Task, opts Options) (o Outcome, err error) {
	root, remove, err := t.project()
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, remove()) }()
	o = Outcome{Name: t.Name, Kind: t.Kind, Attempts: 1}
	scope := r.Scope.Narrow(root)
	if len(t.Needs) > 0 {
		if ran, err := r.Sandbox.Try(ctx, scope, sandbox.Command{Argv: t.Needs, By: policy.Operator()}); err != nil {
			return o, err
		} else if ran.ExitCode != 0 {
			o.Skipped = "it needs `" + text.JoinCommand(t.Needs) + "`, which fails in the container"
			return o, nil
		}
	}
	began := time.Now()
	do := r.byAgent
	if opts.ByWorker {
		do = r.byWorker
	}
	answer, changeID, err := do(ctx, scope, t, opts, &o)
	if o.Seconds = time.Since(began).Seconds(); changeID != "" {
		defer r.Changes.Discard(context.WithoutCancel(ctx), scope, changeID) //nolint:errcheck // or else it expires
	}
	if err = cmp.Or(ctx.Err(), err); err == nil {
		o.Solved, err = r.judge(ctx, scope, t, answer, changeID)
	}
	if err == nil && o.trial != nil {
		o.trial.Solved = o.trial.Solved && o.Solved
		err = r.Log.Learn(ctx, o.trial)
	}
	return o, err
}

func (r Runner) byAgent(ctx context.Context, scope *policy.Scope, t Task, opts Options, o *Outcome) (answer, changeID string, err error) {
	task := agent.Task{
		Text: t.Text, Files: t.Files, Provider: opts.Provider, Params: opts.params(), Unchecked: true,
		Strategy: opts.Strategy, Attempts: opts.Attempts, MaxSteps: opts.MaxSteps, Timeout: opts.Timeout,
	}
	if o.Checked = len(t.Check) > 0 && !opts.NoCheck && !opts.Plain; o.Checked {
		task.Checks, task.By, task.WriteGlobs = [][]string{t.Check}, policy.Operator(), t.WriteGlobs
	} else if opts.Plain {
		task.Files, task.WriteGlobs, task.Strategy, task.Attempts, task.MaxSteps = slices.Concat(t.Files, t.Tests), t.WriteGlobs, agent.Direct, 1, 1
	}
	result, err := r.Agent.Run(ctx, scope, task)
	if errors.Is(err, agent.ErrNoLead) || errors.Is(err, model.ErrContextFull) || errors.Is(err, context.DeadlineExceeded) {
		o.Problem = err.Error()
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	o.Reported, o.Problem, o.ModelTokens = result.Succeeded(), cmp.Or(result.Tried, result.Aborted), result.Usage.PromptTokens+result.Usage.CompletionTokens
	o.TokensRead, o.TokensReturned = result.DelegatedBytes/text.BytesPerToken, output.Size(result)/text.BytesPerToken
	o.Strategy, o.Attempts, o.trial = result.Strategy, max(result.Attempts, 1), result.Trial
	return result.FinalAnswer, result.ChangeID, nil
}

func (r Runner) byWorker(ctx context.Context, scope *policy.Scope, t Task, opts Options, o *Outcome) (answer, changeID string, err error) {
	result, err := r.Worker.Run(ctx, scope, workercli.Task{Source: "eval", Text: t.Text, ContextFiles: t.Files, Provider: opts.Provider, Params: opts.params(), Timeout: opts.Timeout})
	if err != nil {
		return "", "", err
	}
	if result.Worker == workercli.BuiltIn {
		return "", result.ChangeID, fmt.Errorf("no worker CLI can be measured: %s", *result.Warning)
	}
	o.Reported, o.Problem, o.ModelTokens = result.Status == "success", result.Error, result.Usage.PromptTokens+result.Usage.CompletionTokens
	o.TokensReturned = output.Size(result) / text.BytesPerToken
	return result.Stdout, result.ChangeID, nil
}

func (r Runner) judge(ctx context.Context, scope *policy.Scope, t Task, answer, changeID string) (bool, error) {
	if t.Answer != "" {
		return regexp.MatchString(t.Answer, answer)
	}
	session, err := r.Sandbox.OpenOn(ctx, scope, "", changeID)
	if err != nil {
		return false, err
	}
	defer session.End()
	err = t.eachHidden(func(name string, mode fs.FileMode, content []byte) error {
		return session.Put(ctx, filepath.Join(session.Dir, name), executor.File, mode, bytes.NewReader(content))
	})
	if err != nil {
		return false, err
	}
	judge := sandbox.Command{Argv: t.Judge, By: policy.Operator()}
	if t.dir == "" {
		judge.Timeout = 20
	}
	ran, err := session.Exec(ctx, judge)
	return ran.ExitCode == 0, err
}
