package manage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"understudy/internal/model"
	"understudy/internal/model/memory"
	"understudy/internal/text/advice"
	"understudy/policy"
)

const (
	serverPatience = 5 * time.Second
	adviceLife     = time.Minute
)

// sizing is a budget, and where it comes from.
type sizing struct {
	model.Budget
	source, warning string
	ollama          *memory.OllamaGPU
	at              time.Time
}

func (l *Library) size(ctx context.Context, scope *policy.Scope, p model.Provider, givenMB int64) sizing {
	s, r := sizing{Budget: model.Budget{NumCtx: p.Context()}, source: "unknown", at: time.Now()}, l.resourcesOf(ctx, scope, p)
	if r.Report == nil || r.OllamaGPU == nil {
		if s.warning = r.Reason; r.Report != nil {
			s.warning = "not read: " + strings.Join(r.Unread, "; ")
		}
		s.warning += "; so nothing was sized. Give " + advice.Of(ctx).Name("budget_mb") + ", or set the provider's vram_mb"
	} else {
		b := r.Budget()
		s.RAMMB = r.RAM.TotalMB
		s.MB, s.source, s.warning, s.ollama, s.CacheType = b.MB, b.Source, b.Warning, r.OllamaGPU, r.OllamaGPU.Env["OLLAMA_KV_CACHE_TYPE"]
		s.Parallel, _ = strconv.Atoi(r.OllamaGPU.Env["OLLAMA_NUM_PARALLEL"]) // or else it is one
	}
	if givenMB > 0 {
		s.MB, s.source, s.warning = givenMB, "budget_mb", ""
	} else if p.VRAMMB > 0 {
		s.MB, s.source, s.warning = int64(p.VRAMMB), "vram_mb", ""
	}
	return s
}

// Advise implements model.Advisor. A budget is kept for a while, since to learn it wakes the cards.
func (l *Library) Advise(ctx context.Context, p model.Provider) (model.Budget, map[string]model.Score) {
	s, ok := l.advice.Load(p.Name)
	if !ok || time.Since(s.(sizing).at) > adviceLife {
		if s = l.size(ctx, l.settings.Now().Scope(policy.Client()), p, 0); ctx.Err() == nil {
			l.advice.Store(p.Name, s)
		}
	}
	_, scores, _ := l.records(ctx, p) // without them, the rank is by size
	return s.(sizing).Budget, scores
}

// Recommendation is a provider's models, the best first.
type Recommendation struct {
	Provider       string            `json:"provider"`
	Recommended    *string           `json:"recommended"`
	CurrentDefault *string           `json:"current_default"`
	BudgetMB       *int64            `json:"budget_mb"`
	BudgetSource   string            `json:"budget_source"`
	Warning        string            `json:"warning,omitempty"`
	OllamaGPU      *memory.OllamaGPU `json:"ollama_gpu,omitempty"`
	Ranked         []model.Ranked    `json:"ranked"`
	Applied        string            `json:"applied,omitempty"`
	Starter        Starter           `json:"-"` // for a server that has no model
}

// Choice shapes a recommendation. All is optional.
type Choice struct {
	Provider string
	BudgetMB int64
	Apply    bool   // save it as the provider's default
	Model    string // with Apply, this one in place of the best
}

// Recommend ranks a provider's models against the memory that it has.
func (l *Library) Recommend(ctx context.Context, scope *policy.Scope, c Choice) (*Recommendation, error) {
	if name := advice.Of(ctx).Name; c.BudgetMB < 0 {
		return nil, fmt.Errorf("%s must be more than 0", name("budget_mb"))
	} else if c.Model != "" && !c.Apply {
		return nil, fmt.Errorf("%s only has a meaning with %s, which makes it the default", name("model"), name("apply"))
	}
	s, err := l.shelf(ctx, c.Provider)
	if err != nil {
		return nil, err
	}
	_, scores, err := l.records(ctx, s.provider)
	if err != nil {
		return nil, err
	}
	size := l.size(ctx, scope, s.provider, c.BudgetMB)
	r := &Recommendation{
		Provider: s.provider.Name, CurrentDefault: orNil(s.provider.DefaultModel), BudgetMB: orNil(size.MB), BudgetSource: size.source,
		Warning: size.warning, OllamaGPU: size.ollama, Ranked: model.Rank(s.installed, size.Budget, scores), Starter: size.starter(),
	}
	if len(r.Ranked) == 0 {
		r.Warning = strings.TrimPrefix(r.Warning+"; no local chat model is installed, so pull one", "; ")
	} else if r.Recommended = &r.Ranked[0].ID; r.Ranked[0].Fit == "no" {
		r.Warning = strings.TrimPrefix(r.Warning+"; no model fits, so this is the smallest: pull a smaller one, or lower num_ctx", "; ")
	}
	if c.Apply {
		if r.Applied, err = l.apply(s, r, c.Model); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// apply takes only a ranked model: to name a cloud's in the config would allow prompts to go there.
func (l *Library) apply(s shelf, r *Recommendation, name string) (string, error) {
	for _, m := range r.Ranked {
		if name == "" || model.Same(m.ID, name) {
			return m.ID, l.settings.SetDefaultModel(s.provider.Name, m.ID)
		}
	}
	if name == "" {
		return "", errors.New(r.Warning)
	}
	return "", fmt.Errorf("%q is not a local chat model of the provider %q; pull it first", name, s.provider.Name)
}

func orNil[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
