package routing

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"understudy/internal/model"
	"understudy/internal/routing/outcomes"
)

// Request is a prompt to route.
type Request struct {
	Project     outcomes.Project
	Prompt      string
	TaskType    string
	MaxTokens   int // of the reply; zero: 512
	ExecutionID string
}

const defaultReplyTokens = 512

// Decide rates a prompt, and says who should answer it.
func (r *Router) Decide(ctx context.Context, req Request) (*Decision, error) {
	if strings.TrimSpace(req.Prompt) == "" || req.MaxTokens < 0 || req.MaxTokens > 1<<24 {
		return nil, errors.New("prompt must not be empty, and max_tokens must be from 1 to 16777216")
	}
	return r.decide(ctx, req.Project, req.Prompt, Rate(req.Prompt, req.TaskType), cmp.Or(req.MaxTokens, defaultReplyTokens))
}

// Executed is a Decision, with the answer or why there is none.
type Executed struct {
	Decision *Decision `json:"decision"`
	Text     string    `json:"text,omitempty"`
	Tokens   int       `json:"tokens,omitempty"`
	CutOff   bool      `json:"cut_off,omitempty"`
	Error    string    `json:"error,omitempty"`
	outcomes.Logged
}

// Execute decides, and asks the model that was chosen. If that fails, no other is asked.
func (r *Router) Execute(ctx context.Context, req Request) (*Executed, error) {
	d, err := r.Decide(ctx, req)
	if err != nil {
		return nil, err
	}
	e, status := &Executed{Decision: d}, "PARTIAL"
	if d.Mode == "none" {
		e.Error, status = d.Reason, "ABSTAINED"
	} else if err := r.ask(ctx, req, e); err != nil {
		e.Error, status = err.Error(), "FAIL"
	}
	e.Logged, err = r.ledger.AddExecution(ctx, req.Project, outcomes.Execution{Prompt: req.Prompt, ID: req.ExecutionID, Status: status})
	return e, err
}

func (r *Router) ask(ctx context.Context, req Request, e *Executed) error {
	d := e.Decision
	params := model.Params{Model: d.Model, MaxTokens: cmp.Or(req.MaxTokens, defaultReplyTokens), ThinkLittle: true}
	answer, err := model.Ask(ctx, d.provider, params, model.Request{Messages: []model.Message{{Role: model.User, Content: req.Prompt}}})
	if err == nil {
		e.Text, e.Tokens, e.CutOff = answer.Content, answer.Usage.PromptTokens+answer.Usage.CompletionTokens, answer.FinishReason == "length"
	}
	return err
}

// AskLocal puts a request to the model that the mode local stands for.
func (r *Router) AskLocal(ctx context.Context, req model.Request) (*model.Answer, error) {
	p, name, err := r.local(ctx)
	if err != nil {
		return nil, err
	}
	return model.Ask(ctx, p, model.Params{Model: name, ThinkLittle: true}, req)
}
