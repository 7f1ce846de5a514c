package model

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"understudy/internal/config"
)

// Provider is a configured model server, ready to be called.
type Provider struct {
	config.Provider
	Advisor Advisor // may be nil
	Purse   Purse   // without one, a paid provider is not called
}

// Providers makes each provider in the settings ready to be called.
type Providers struct {
	Settings *config.Live
	Advisor  Advisor
	Purse    Purse
}

// Get returns the provider of that name, or with "" the default one.
func (ps Providers) Get(name string) (Provider, error) {
	configured, err := ps.Settings.Now().Provider(name)
	return ps.Of(configured), err
}

// Of is Get for a provider that need not be in the settings.
func (ps Providers) Of(p config.Provider) Provider {
	return Provider{Provider: p, Advisor: ps.Advisor, Purse: ps.Purse}
}

// Advisor knows what a choice among an Ollama's models depends on.
type Advisor interface {
	// Advise returns the provider's budget, and the eval's scores by canonical name.
	Advise(ctx context.Context, p Provider) (Budget, map[string]Score)
	// Used is told of each model that is opened.
	Used(p Provider, name string)
}

// Context returns the context that its calls ask for.
func (p Provider) Context() int { return cmp.Or(max(number(p.Options["num_ctx"]), 0), p.NumCtx) }

// concurrency is one for Ollama, which by default serves no more, and would let the rest run out their time.
func (p Provider) concurrency() int {
	if p.Type == config.Ollama {
		return cmp.Or(p.MaxConcurrent, 1)
	}
	return cmp.Or(p.MaxConcurrent, 4)
}

// httpClient adds the provider's key. It follows no redirect, which would take the prompt elsewhere.
func (p Provider) httpClient() (*http.Client, error) {
	if err := p.CheckKey(); err != nil {
		return nil, err
	}
	return &http.Client{
		Transport: bearer(os.Getenv(p.APIKeyEnv)),
		CheckRedirect: func(to *http.Request, _ []*http.Request) error {
			return fmt.Errorf("it redirects to %s, which is not a configured provider", to.URL.Host)
		},
	}, nil
}

type bearer string

func (key bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if key != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(key))
	}
	return limitFor(req).RoundTrip(req)
}
