// Package manage manages a provider's models: what is installed, what fits, and what can go.
package manage

import (
	"context"
	"maps"
	"slices"
	"sync"

	"understudy/gpu"
	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/model/discover"
	"understudy/internal/state"
	"understudy/internal/sys/bounded"
)

// Library is safe for concurrent use.
type Library struct {
	settings *config.Live
	db       *state.DB
	host     gpu.Host
	advice   sync.Map // by provider
	noted    sync.Map // when each model's use was last saved
}

// New returns a library that keeps last uses and eval scores in db.
func New(settings *config.Live, db *state.DB, host gpu.Host) *Library {
	return &Library{settings: settings, db: db, host: host}
}

// providers have no purse, since the library asks no model anything.
func (l *Library) providers() model.Providers {
	return model.Providers{Settings: l.settings, Advisor: l}
}

// Listing is one provider's models.
type Listing struct {
	Provider   string            `json:"provider,omitempty"`
	Models     []model.Installed `json:"models,omitzero"`
	Error      string            `json:"error,omitempty"`
	Discovered bool              `json:"discovered,omitempty"` // it is no provider, and this is what it had then
}

// List returns a provider's models.
func (l *Library) List(ctx context.Context, provider string) (Listing, error) {
	p, err := l.providers().Get(provider)
	if err != nil {
		return Listing{}, err
	}
	models, err := model.List(ctx, p)
	return Listing{Provider: p.Name, Models: models}, err
}

// Listings holds every provider's models, or its error.
type Listings struct {
	Providers map[string]Listing `json:"providers"`
}

// ListAll asks the providers side by side, and adds the servers that were discovered.
func (l *Library) ListAll(ctx context.Context) Listings {
	names := slices.Sorted(maps.Keys(l.settings.Now().Providers))
	each, failures := make([]Listing, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			defer bounded.CatchPanic(&failures[i])
			each[i], failures[i] = l.List(ctx, name)
		})
	}
	group.Wait()
	all := Listings{map[string]Listing{}}
	for i, name := range names {
		if all.Providers[name] = (Listing{Models: each[i].Models}); failures[i] != nil {
			all.Providers[name] = Listing{Error: failures[i].Error()}
		}
	}
	for _, b := range discover.Last(l.db) {
		isProvider := func(name string) bool {
			return l.settings.Now().Providers[name].Server() == config.Provider{BaseURL: b.BaseURL}.Server()
		}
		if listing := (Listing{Models: []model.Installed{}, Discovered: true}); b.Chat && !slices.ContainsFunc(names, isProvider) {
			for _, id := range b.Models {
				listing.Models = append(listing.Models, model.Installed{ID: id})
			}
			all.Providers[b.String()] = listing
		}
	}
	return all
}
