package routing

import (
	"cmp"
	"context"
	"errors"

	"understudy/internal/routing/outcomes"
	"understudy/internal/text"
)

// Suggestion is the route for a type of task.
type Suggestion struct {
	Tier           Tier    `json:"tier"`
	Mode           string  `json:"mode"`
	Downgraded     bool    `json:"downgraded"` // only by feedback
	OriginalTier   *Tier   `json:"original_tier,omitempty"`
	InputTokens    int     `json:"est_input_tokens"`
	OutputTokens   int     `json:"est_output_tokens"`
	Cost           float64 `json:"est_cost"`
	Reason         string  `json:"reason"`
	LocalAvailable bool    `json:"local_available"`
	Backend        string  `json:"suggested_backend,omitempty"`
	Model          string  `json:"suggested_model,omitempty"`
}

// replyShare is the length of a reply against that of its input, where it is not a half.
var replyShare = map[string]float64{
	"classification": 0.05, "summarize_short": 0.2, "simple_qa": 0.3, "spell_check": 1, "template_fill": 1, "doc_generate": 1.5, "test_generate": 2, "system_design": 2,
}

// Suggest goes by the type, unless the input is about security. It spends nothing.
func (r *Router) Suggest(ctx context.Context, project outcomes.Project, taskType, input string, complexity float64) (*Suggestion, error) {
	if complexity < 0 || complexity > 100 {
		return nil, errors.New("complexity must be from 0 to 100")
	}
	tier := tierOf(taskType)
	if tier > Free && concernsSecurity(input) {
		tier = Premium
	}
	s := &Suggestion{InputTokens: text.Tokens(input)}
	s.OutputTokens = int(float64(s.InputTokens) * cmp.Or(replyShare[taskType], 0.5) * complexity)
	d, err := r.decide(ctx, project, input, Effort{Tier: tier}, s.OutputTokens)
	if err != nil {
		return nil, err
	}
	s.Tier, s.Mode, s.Reason, s.Backend, s.Model = d.Tier, d.Mode, d.Reason, d.Via, d.Model
	if s.Cost = d.Cost; d.Mode == "none" {
		s.Cost = tiers[d.Tier].usdPer1K / 1000 * float64(d.tokens)
	}
	if s.Downgraded = d.Tier < tier; s.Downgraded {
		s.OriginalTier = &tier
	}
	if s.LocalAvailable = d.Mode == "local"; !s.LocalAvailable {
		_, _, err := r.local(ctx)
		s.LocalAvailable = err == nil
	}
	return s, nil
}
