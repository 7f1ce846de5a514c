package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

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
}

// Options says who does the tasks, and how.
type Options struct {
	Provider string
	Params   model.Params
	NoCheck  bool // no check and no write_globs
	Attempts int
	ByWorker bool
	MaxSteps int
	Timeout  config.Seconds // of each task
}

// Outcome is how one task went.
type Outcome struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Skipped string `json:"skipped,omitempty"`
	Solved  bool   `json:"solved"` // by the hidden check
	// Reported is what the caller was told: that the check passed or, with none, that the run finished.
	Reported       bool    `json:"reported_passed"`
	Checked        bool    `json:"checked"`
	Problem        string  `json:"problem,omitempty"`
	Seconds        float64 `json:"seconds"`
	TokensRead     int     `json:"tokens_read"`     // of files and output, at 4 bytes each
	TokensReturned int     `json:"tokens_returned"` // likewise, of the result
	ModelTokens    int     `json:"model_tokens"`    // of all prompts and replies, by the server's count
}

// Report sums up a run of the tasks.
type Report struct {
	Model          string    `json:"model"`
	Tasks          int       `json:"tasks"` // that were not skipped
	Solved         int       `json:"solved"`
	WronglyPassed  int       `json:"wrongly_reported_passed"`
	WronglyChecked int       `json:"wrongly_passed_a_check"` // those of them that had a check
	Seconds        float64   `json:"seconds"`
	TokensRead     int       `json:"tokens_read"`
	TokensReturned int       `json:"tokens_returned"`
	ModelTokens    int       `json:"model_tokens"`
	Outcomes       []Outcome `json:"outcomes"`
}

// Add counts an outcome in.
func (r *Report) Add(o Outcome) {
	if r.Outcomes = append(r.Outcomes, o); o.Skipped != "" {
		return
	}
	if r.Tasks++; o.Solved {
		r.Solved++
	} else if o.Reported {
		if r.WronglyPassed++; o.Checked {
			r.WronglyChecked++
		}
	}
	r.Seconds, r.ModelTokens = r.Seconds+o.Seconds, r.ModelTokens+o.ModelTokens
	r.TokensRead, r.TokensReturned = r.TokensRead+o.TokensRead, r.TokensReturned+o.TokensReturned
}

// Run does one task in a scratch project, and leaves nothing staged.
func (r Runner) Run(ctx context.Context, t Task, opts Options) (o Outcome, err error) {
	root, err := os.MkdirTemp("", "understudy-eval-")
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	if err := t.write(root); err != nil {
		return o, err
	}
	o = Outcome{Name: t.Name, Kind: t.Kind}
	scope := policy.NewScope(policy.Rules{Roots: []policy.Root{{Path: root, Source: policy.FromConfig}}})
	if program, flag, _ := t.language(); t.Answer == "" {
		if ran, err := r.Sandbox.Try(ctx, scope, sandbox.Command{Argv: []string{program, flag, "0"}, By: policy.Operator()}); err != nil {
			return o, err
		} else if ran.ExitCode != 0 {
			o.Skipped = program + " does not run in the container"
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
	return o, err
}

func (r Runner) byAgent(ctx context.Context, scope *policy.Scope, t Task, opts Options, o *Outcome) (answer, changeID string, err error) {
	task := agent.Task{Text: t.Task, Files: t.named(), Provider: opts.Provider, Params: opts.Params, Attempts: opts.Attempts, MaxSteps: opts.MaxSteps, Timeout: opts.Timeout}
	if o.Checked = t.Check != "" && !opts.NoCheck; o.Checked {
		task.Checks, task.By, task.WriteGlobs = [][]string{t.checkArgv()}, policy.Operator(), t.Writes
	}
	result, err := r.Agent.Run(ctx, scope, task)
	if err != nil {
		return "", "", err
	}
	o.Reported, o.Problem, o.ModelTokens = result.Succeeded(), result.Aborted, result.Usage.PromptTokens+result.Usage.CompletionTokens
	o.TokensRead, o.TokensReturned = result.DelegatedBytes/text.BytesPerToken, output.Size(result)/text.BytesPerToken
	return result.FinalAnswer, result.ChangeID, nil
}

func (r Runner) byWorker(ctx context.Context, scope *policy.Scope, t Task, opts Options, o *Outcome) (answer, changeID string, err error) {
	result, err := r.Worker.Run(ctx, scope, workercli.Task{Source: "eval", Text: t.Task, ContextFiles: t.named(), Provider: opts.Provider, Params: opts.Params, Timeout: opts.Timeout})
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
	program, flag, _ := t.language()
	ran, err := r.Sandbox.Try(ctx, scope, sandbox.Command{Argv: []string{program, flag, t.Hidden}, On: changeID, By: policy.Operator(), Timeout: 20})
	return ran.ExitCode == 0, err
}
