package manage

import (
	"context"
	"fmt"
	"sync"

	"understudy/internal/model"
	"understudy/internal/model/memory"
	"understudy/internal/sys/bounded"
	"understudy/policy"
)

// Resources is what a provider's host has, if that is this one.
type Resources struct {
	Provider    string `json:"provider"`
	Unavailable bool   `json:"unavailable,omitempty"`
	Reason      string `json:"reason,omitempty"`
	*memory.Report
	LoadedModels []model.Loaded `json:"loaded_models,omitzero"`
}

// Resources never waits long: each source has a deadline.
func (l *Library) Resources(ctx context.Context, scope *policy.Scope, provider string) (*Resources, error) {
	p, err := l.providers().Get(provider)
	if err != nil {
		return nil, err
	}
	return l.resourcesOf(ctx, scope, p), nil
}

func (l *Library) resourcesOf(ctx context.Context, scope *policy.Scope, p model.Provider) *Resources {
	r, machine := &Resources{Provider: p.Name}, memory.Machine{Host: l.host, Scope: scope}
	address, err := memory.Local(ctx, p.BaseURL)
	if err != nil {
		r.Unavailable, r.Reason = true, err.Error()
		return r
	}
	asking, cancel := context.WithTimeoutCause(ctx, serverPatience, fmt.Errorf("no answer within %v", serverPatience))
	defer cancel()
	admin, err := model.Manage(asking, p)
	if err != nil {
		r.Report = machine.Look(ctx)
		return r
	}
	var loadedErr error
	var group sync.WaitGroup
	group.Go(func() {
		defer bounded.CatchPanic(&loadedErr)
		r.LoadedModels, loadedErr = admin.Loaded(asking)
	})
	if r.Report, err = machine.LookAtOllama(ctx, address); err != nil {
		r.Report = machine.Look(ctx)
		r.Unread = append(r.Unread, "whether Ollama uses this host's cards: "+err.Error())
	}
	if group.Wait(); loadedErr != nil {
		r.Unread = append(r.Unread, "the loaded models: "+loadedErr.Error())
	}
	return r
}
