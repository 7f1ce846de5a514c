package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"understudy/internal/model"
)

// escalation returns the models for the attempts after the first. The config's are for a task that names no model.
func (r *run) escalation() []string {
	if len(r.task.Escalate) > 0 || r.task.Provider+r.task.Params.Model != "" {
		return r.task.Escalate
	}
	return r.cfg.Escalate
}

// attempts allows at least one for each model.
func (r *run) attempts() int { return max(r.task.Attempts, 1+len(r.escalation())) }

// modelFor returns the provider and the model of an attempt, from 1. Either may be "", for the default.
func (r *run) modelFor(attempt int) (provider, name string) {
	later := r.escalation()
	if attempt == 1 || len(later) == 0 {
		return r.task.Provider, r.task.Params.Model
	}
	entry := later[min(attempt-2, len(later)-1)]
	provider, name, _ = strings.Cut(entry, "/")
	if _, isConfigured := r.cfg.Providers[provider]; isConfigured {
		return provider, name
	}
	return r.task.Provider, entry
}

// checkModels opens each, so that one which cannot be used is known before any work.
func (r *run) checkModels(ctx context.Context) (first, last model.Info, _ error) {
	m, err := r.openModel(ctx, 1, 0)
	if err != nil {
		return first, last, err
	}
	first = m.Info()
	for i := range r.escalation() {
		if m, err = r.openModel(ctx, i+2, 0); err != nil {
			return first, last, fmt.Errorf("%s: %w", r.words.Name("escalate"), err)
		}
	}
	return first, m.Info(), nil
}

// earlierTries returns how many attempts before one had its model.
func (r *run) earlierTries(attempt int) int { return max(attempt-1-len(r.escalation()), 0) }

// openModel opens that of an attempt. With a temperature, it has at least that, and a seed of its own.
func (r *run) openModel(ctx context.Context, attempt int, temperature float64) (model.Model, error) {
	params := r.task.Params
	name, ownModel := r.modelFor(attempt)
	provider, err := r.providers.Get(name)
	if params.Model = ownModel; err != nil {
		return nil, err
	}
	if temperature > 0 {
		params.Temperature = new(max(temperature, *cmp.Or(params.Temperature, provider.Temperature, new(0.0))))
		if params.Seed != nil {
			params.Seed = new(*params.Seed + attempt)
		}
	}
	return model.Open(ctx, provider, params)
}
