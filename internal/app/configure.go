package app

import (
	"context"
	"fmt"
	"slices"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/model/manage"
	"understudy/internal/text/advice"
)

// ModelServer is a provider that may be chosen, with the models that it has.
type ModelServer struct {
	config.Provider
	Installed []model.Installed
}

// Find returns an installed model, or nil.
func (s ModelServer) Find(name string) *model.Installed {
	i := slices.IndexFunc(s.Installed, func(m model.Installed) bool { return model.Same(m.ID, name) })
	if i < 0 {
		return nil
	}
	return &s.Installed[i]
}

// AskServer lists a provider's models. It returns the provider too if that does not answer.
func (c *Call) AskServer(ctx context.Context, p config.Provider) (ModelServer, error) {
	installed, err := model.List(ctx, c.providers.Of(p))
	return ModelServer{p, installed}, err
}

// AskServerAt is AskServer for an address, which may be an Ollama's or speak OpenAI's API.
// It never reuses the name of a provider elsewhere, whose key would then go to this one.
func (c *Call) AskServerAt(ctx context.Context, url string) (ModelServer, error) {
	p, err := config.Provider{Type: config.Ollama, BaseURL: url}.Normalized()
	if err != nil {
		return ModelServer{}, fmt.Errorf("%s: %w", advice.Of(ctx).Name("base_url"), err)
	}
	for name, known := range c.Config.Providers {
		if known.Server() == p.Server() {
			p, _ = c.Config.Provider(name) // it is there
			return c.AskServer(ctx, p)
		}
	}
	p.Name = p.Server()
	p.NumCtx = c.Config.Limits.NumCtx
	p.RequestTimeout = c.Config.Limits.RequestTimeout.Duration()
	server, err := c.AskServer(ctx, p)
	if err != nil {
		p.Type, p.BaseURL = config.OpenAI, url
		p, _ = p.Normalized() // the address has passed that
		server, err = c.AskServer(ctx, p)
	}
	if _, taken := c.Config.Providers[server.Type]; !taken {
		server.Name = server.Type
	}
	return server, err
}

// Adopt lets this process use a server that the config file does not have yet.
func (c *Call) Adopt(s ModelServer) { c.settings.Adopt(s.Provider) }

// SuggestModel returns the model that suits an adopted server, and a sentence on why. Either may be empty.
func (c *Call) SuggestModel(ctx context.Context, s ModelServer) (name, why string) {
	r, err := c.RecommendModel(ctx, manage.Choice{Provider: s.Name})
	if err != nil { // its hardware is unknown
		i := slices.IndexFunc(s.Installed, func(m model.Installed) bool { return model.MayChat(m.ID) })
		if i < 0 {
			return "", ""
		}
		return s.Installed[i].ID, ""
	}
	if r.Recommended != nil {
		return *r.Recommended, fmt.Sprintf("Of its models, %s suits this machine best: %s.", *r.Recommended, r.Ranked[0].Reason)
	}
	name = r.Starter.Model
	return name, fmt.Sprintf("It has no model yet. %s should suit this machine.", name)
}
