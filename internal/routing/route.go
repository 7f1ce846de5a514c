// Package routing says who should do a piece of work: a local model, a paid one, or the caller.
package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/routing/outcomes"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// Router is safe for concurrent use.
type Router struct {
	settings *config.Live
	db       *state.DB
	ledger   *outcomes.Ledger
	advisor  model.Advisor
}

// New returns a router whose budget is kept in db.
func New(settings *config.Live, db *state.DB, ledger *outcomes.Ledger, advisor model.Advisor) *Router {
	return &Router{settings: settings, db: db, ledger: ledger, advisor: advisor}
}

// Decision is who should do some work. With the mode none, that is the caller.
type Decision struct {
	Mode   string  `json:"mode"` // local, cloud or none
	Tier   Tier    `json:"tier"`
	Effort Effort  `json:"effort"`
	Model  string  `json:"model"`
	Label  string  `json:"label"`
	Via    string  `json:"via"` // the provider
	Reason string  `json:"reason"`
	Cost   float64 `json:"est_cost"`

	provider model.Provider
	tokens   int
}

// providers starts with the default one. Each is paid from the router's own budget.
func (r *Router) providers(cfg *config.Config) (all []model.Provider) {
	ready := model.Providers{Advisor: r.advisor, Purse: r}
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		p, _ := cfg.Provider(name) // it is one of them
		all = append(all, ready.Of(p))
		if last := len(all) - 1; name == cfg.DefaultProvider {
			all[0], all[last] = all[last], all[0]
		}
	}
	return all
}

// local returns a provider that costs nothing, and its model. One with a key on another host may well cost something.
func (r *Router) local(ctx context.Context) (p model.Provider, name string, err error) {
	err = errors.New("every provider has a tier, a price or a key")
	for _, p := range r.providers(r.settings.Now()) {
		if !p.IsPaid() && (p.APIKeyEnv == "" || p.Summary().IsLocal) {
			if name, err = ownModel(ctx, p); err == nil {
				return p, name, nil
			}
		}
	}
	return p, "", err
}

// ownModel returns a provider's model, if the server answers and runs it by itself.
func ownModel(ctx context.Context, p model.Provider) (string, error) {
	installed, err := model.List(ctx, p)
	if err != nil {
		return "", err
	}
	m, err := model.Open(ctx, p, model.Params{})
	if err != nil {
		return "", err
	}
	if model.HasCloudTag(m.Info().Name) || slices.ContainsFunc(installed, func(one model.Installed) bool { return one.Cloud && model.Same(one.ID, m.Info().Name) }) {
		return "", fmt.Errorf("Ollama forwards %s to its cloud", m.Info().Name)
	}
	return m.Info().Name, nil
}

func priceOf(p model.Provider) float64 {
	if p.USDPer1K != nil {
		return *p.USDPer1K / 1000
	}
	return tiers[tierNamed(p.Tier)].usdPer1K / 1000
}

// cloud chooses the cheapest provider that is good enough and within the budget. It never settles for a lower tier.
func (r *Router) cloud(ctx context.Context, d *Decision) error {
	cfg := r.settings.Now()
	able := slices.DeleteFunc(r.providers(cfg), func(p model.Provider) bool { return p.Tier == "" || tierNamed(p.Tier) < d.Tier })
	slices.SortStableFunc(able, func(a, b model.Provider) int { return cmp.Compare(priceOf(a), priceOf(b)) })
	why := fmt.Errorf("no provider has the tier %s or above", strings.ToLower(d.Tier.String()))
	for _, p := range able {
		if why = p.CheckKey(); why != nil {
			continue
		}
		usd := priceOf(p) * float64(d.tokens)
		if why = afford(ctx, r.db, cfg.Routing, today(), cost{d.tokens, usd}); why == nil {
			d.Mode, d.provider, d.Model, d.Cost, d.Reason = "cloud", p, p.DefaultModel, usd, "It needs more than a local model, and this is the cheapest provider that will do."
			return nil
		} else if !errors.Is(why, fault.OverLimit) {
			return why
		}
		break
	}
	d.Reason = fmt.Sprintf("Do it yourself: it needs more than a local model, and %v.", why)
	return nil
}

// decide lets feedback move work between LOCAL and CHEAP, and no further.
func (r *Router) decide(ctx context.Context, project outcomes.Project, prompt string, e Effort, replyTokens int) (*Decision, error) {
	d := &Decision{Mode: "none", Tier: e.Tier, Effort: e, tokens: text.Tokens(prompt) + replyTokens}
	local, cloud, err := r.ledger.Labels(ctx, project, prompt)
	switch {
	case err != nil:
		return nil, err
	case e.Tier == Free:
		d.Reason = "This needs a program, not a language model."
		return d, nil
	case e.Tier == Cheap && local >= cloud+2:
		d.Tier, d.Effort.Reasons = Local, append(e.Reasons, "feedback says that a local model does for such prompts")
	case e.Tier == Local && cloud > local:
		d.Tier, d.Effort.Reasons = Cheap, append(e.Reasons, "feedback says that a local model does not do for such prompts")
	}
	if d.Tier > Local {
		err = r.cloud(ctx, d)
	} else if p, name, failed := r.local(ctx); failed != nil {
		d.Reason = fmt.Sprintf("Do it yourself: no local model can be used (%v).", failed)
	} else {
		d.Mode, d.provider, d.Model, d.Reason = "local", p, name, "A local model will do."
	}
	d.Via, d.Label = d.provider.Name, strings.TrimSpace(d.provider.Name+" "+d.Model)
	return d, err
}
