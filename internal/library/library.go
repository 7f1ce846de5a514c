// Package library manages a provider's models: what is installed, what fits, and what can go.
package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"understudy/gpu"
	"understudy/internal/config"
	"understudy/internal/discover"
	"understudy/internal/model"
	"understudy/internal/resources"
	"understudy/internal/state"
	"understudy/policy"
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

// Listing is one provider's models.
type Listing struct {
	Provider   string            `json:"provider,omitempty"`
	Models     []model.Installed `json:"models,omitzero"`
	Error      string            `json:"error,omitempty"`
	Discovered bool              `json:"discovered,omitempty"` // it is no provider, and this is what it had then
}

// List returns a provider's models.
func (l *Library) List(ctx context.Context, provider string) (Listing, error) {
	p, err := l.settings.Now().Provider(provider)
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
	each := make([]Listing, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			listing, err := l.List(ctx, name)
			if each[i].Models = listing.Models; err != nil {
				each[i] = Listing{Error: err.Error()}
			}
		})
	}
	group.Wait()
	all := Listings{map[string]Listing{}}
	for i, name := range names {
		all.Providers[name] = each[i]
	}
	for _, b := range discover.Last(l.db) {
		isProvider := func(name string) bool {
			return l.settings.Now().Providers[name].Server() == model.Provider{BaseURL: b.BaseURL}.Server()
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

// Resources is what a provider's host has, if that is this one.
type Resources struct {
	Provider    string `json:"provider"`
	Unavailable bool   `json:"unavailable,omitempty"`
	Reason      string `json:"reason,omitempty"`
	*resources.Report
	LoadedModels []model.Loaded `json:"loaded_models,omitzero"`
}

// Resources never waits long: each source has a deadline.
func (l *Library) Resources(ctx context.Context, scope *policy.Scope, provider string) (*Resources, error) {
	p, err := l.settings.Now().Provider(provider)
	if err != nil {
		return nil, err
	}
	return l.resourcesOf(ctx, scope, p), nil
}

func (l *Library) resourcesOf(ctx context.Context, scope *policy.Scope, p model.Provider) *Resources {
	r, machine := &Resources{Provider: p.Name}, resources.Machine{Host: l.host, Scope: scope}
	address, err := resources.Local(ctx, p.BaseURL)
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
	group.Go(func() { r.LoadedModels, loadedErr = admin.Loaded(asking) })
	if r.Report, err = machine.LookAtOllama(ctx, address); err != nil {
		r.Report = machine.Look(ctx)
		r.Unread = append(r.Unread, "whether Ollama uses this host's cards: "+err.Error())
	}
	if group.Wait(); loadedErr != nil {
		r.Unread = append(r.Unread, "the loaded models: "+loadedErr.Error())
	}
	return r
}

// shelf is an Ollama and its models, as they are now.
type shelf struct {
	model.Admin
	provider  model.Provider
	installed []model.Installed
	loaded    []model.Loaded
}

func (l *Library) shelf(ctx context.Context, provider string) (s shelf, err error) {
	if s.provider, err = l.settings.Now().Provider(provider); err != nil {
		return s, err
	}
	if s.Admin, err = model.Manage(ctx, s.provider); err != nil {
		return s, err
	}
	if s.installed, err = model.List(ctx, s.provider); err == nil {
		s.loaded, err = s.Loaded(ctx)
	}
	return s, err
}

// find returns the name by which the server lists a model.
func (s shelf) find(name string) (string, error) {
	if i := slices.IndexFunc(s.installed, func(m model.Installed) bool { return model.Same(m.ID, name) }); i >= 0 {
		return s.installed[i].ID, nil
	}
	return "", fmt.Errorf("the provider %q has no model %q; list_models shows those that it has", s.provider.Name, name)
}

func (s shelf) isLoaded(name string) bool {
	return slices.ContainsFunc(s.loaded, func(m model.Loaded) bool { return model.Same(m.ID, name) })
}

// Unloaded is the outcome of Unload.
type Unloaded struct {
	Provider string `json:"provider"`
	Unloaded string `json:"unloaded"`
	Note     string `json:"note,omitempty"`
}

// Unload frees a model's memory.
func (l *Library) Unload(ctx context.Context, provider, name string) (*Unloaded, error) {
	s, err := l.shelf(ctx, provider)
	if err == nil {
		name, err = s.find(name)
	}
	if err != nil {
		return nil, err
	}
	if !s.isLoaded(name) {
		return &Unloaded{s.provider.Name, name, "It was not loaded."}, nil
	}
	return &Unloaded{Provider: s.provider.Name, Unloaded: name}, s.Unload(ctx, name)
}

// Pulled is the outcome of Pull.
type Pulled struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
}

// Progress is told how a download goes. With total zero, its size is not known.
type Progress func(status string, completed, total int64)

// Pull downloads a model. It calls begun once the request has been checked.
func (l *Library) Pull(ctx context.Context, provider, name string, insecure bool, begun func(Pulled), progress Progress) (*Pulled, error) {
	p, err := l.settings.Now().Provider(provider)
	if err = errors.Join(err, model.CheckName(name)); err != nil {
		return nil, err
	}
	admin, err := model.Manage(ctx, p)
	if err != nil {
		return nil, err
	}
	begun(Pulled{p.Name, name})
	if err := admin.Pull(ctx, name, insecure, progress); err != nil {
		return nil, cmp.Or(cancelled(ctx, "another pull goes on from there"), err)
	}
	return &Pulled{p.Name, name}, nil
}

func cancelled(ctx context.Context, next string) error {
	if ctx.Err() == nil {
		return nil
	}
	return errors.New("cancelled; " + next)
}
