package manage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"understudy/internal/model"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// shelf is an Ollama and its models, as they are now.
type shelf struct {
	model.Admin
	provider  model.Provider
	installed []model.Installed
	loaded    []model.Loaded
}

func (l *Library) shelf(ctx context.Context, provider string) (s shelf, err error) {
	if s.provider, err = l.providers().Get(provider); err != nil {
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
	return "", fault.NotFound.Errorf("the provider %q has no model %q", s.provider.Name, name).Then(advice.ListModels)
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
	p, err := l.providers().Get(provider)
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
