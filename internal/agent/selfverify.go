package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/text"
	"understudy/internal/text/schema"
)

// Verification is the model's second look at its own work. It is an opinion, and no check.
type Verification struct {
	Verdict     string `json:"verdict"` // ok, suspect or unknown
	Reason      string `json:"reason"`
	NeedsReview bool   `json:"needs_review"`
}

type verdict string

func (verdict) JSONSchema() *jsonschema.Schema { return schema.Enum("ok", "suspect") }

// opinion has the reason first, so that the verdict can follow from it.
var opinion = schema.For[struct {
	Reason  string  `json:"reason"`
	Verdict verdict `json:"verdict"`
}]()

const reviewPrompt = `You review another's work on a task. Give your reason in one sentence, and then the verdict: ` +
	`"ok" if the changes and the answer do all that the task asks and nothing else, or else "suspect". Reply in JSON.`

// review shows the model the task and its outcome, without the conversation that led there.
func (r *run) review(ctx context.Context, result *Result) *Verification {
	unknown := func(err error) *Verification {
		return &Verification{Verdict: "unknown", Reason: text.Shorten(err.Error(), 200), NeedsReview: true}
	}
	var patch strings.Builder
	if result.Change == nil {
		patch.WriteString("(none)")
	} else if err := r.changes.WritePatch(ctx, &patch, result.Change.Ops, change.OnlyUTF8); err != nil {
		return unknown(err)
	}
	m, err := r.openModel(ctx, 1, 0)
	if err != nil {
		return unknown(err)
	}
	worker := result.Usage
	defer func() { result.Usage.Provider, result.Usage.Model = worker.Provider, worker.Model }() // it may be another
	reply, err := result.Usage.Ask(ctx, m, model.Request{Format: model.FormatOf(opinion.Schema), Messages: []model.Message{
		{Role: model.System, Content: reviewPrompt},
		{Role: model.User, Content: fmt.Sprintf("Task: %s\n\nChanges:\n%s\n\nAnswer:\n%s", r.task.Text, text.Fenced(patch.String()), text.Fenced(result.FinalAnswer))},
	}})
	if err != nil {
		return unknown(err)
	}
	said, err := opinion.Decode([]byte(reply.Content))
	if err != nil {
		return unknown(errors.New("the model gave no verdict"))
	}
	return &Verification{Verdict: string(said.Verdict), Reason: text.Shorten(said.Reason, 200), NeedsReview: said.Verdict != "ok"}
}
