package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/ollama/ollama/api"
	ollamamodel "github.com/ollama/ollama/types/model"

	"understudy/internal/config"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

type ollama struct {
	provider   Provider
	client     *api.Client
	http       *http.Client
	info       Info
	template   api.ChatRequest // all of a request but the conversation
	think      config.Think
	levels     Levels
	callsTools bool
	declared   sync.Map // each Tool as JSON
}

func newOllama(p Provider) (*ollama, error) {
	httpClient, err := p.httpClient()
	return &ollama{provider: p, client: api.NewClient(p.URL(), httpClient), http: httpClient}, err
}

func openOllama(ctx context.Context, p Provider, params Params) (*ollama, error) {
	m, err := newOllama(p)
	if err != nil {
		return nil, err
	}
	m.info = Info{Provider: p.Name, Name: cmp.Or(params.Model, p.DefaultModel)}
	ctx, cancel := m.provider.withLookupTimeout(ctx)
	defer cancel()
	if m.info.Name == "" {
		if m.info.Name, err = m.choose(ctx); err != nil {
			return nil, err
		}
	}
	shown, err := m.show(ctx, m.info.Name)
	if err != nil {
		return nil, err
	}
	if p.Advisor != nil {
		p.Advisor.Used(p, m.info.Name)
	}
	m.callsTools = slices.Contains(shown.Capabilities, ollamamodel.CapabilityTools)
	if err := m.chooseThink(params, shown); err != nil {
		return nil, err
	}
	m.configure(params, shown)
	return m, nil
}

// chooseThink passes over the provider's setting for a model that cannot think, since that setting is for all its models.
func (m *ollama) chooseThink(params Params, shown *api.ShowResponse) error {
	m.levels, m.think = levelsOf(shown), params.Think
	if m.levels != nil {
		m.think = cmp.Or(m.think, m.provider.Think)
	}
	if params.ThinkLittle {
		m.think = cmp.Or(m.think, "false")
	}
	return m.levels.Check(m.think, m.info.Name)
}

// show looks a model up, and refuses one that would take prompts off the server, unless the config names it.
func (m *ollama) show(ctx context.Context, name string) (*api.ShowResponse, error) {
	named := Canonical(name) == Canonical(m.provider.DefaultModel)
	if HasCloudTag(name) && !named {
		return nil, errForwarded(name)
	}
	shown, err := m.client.Show(ctx, &api.ShowRequest{Model: name})
	if err != nil {
		return nil, m.explain(ctx, name, err)
	}
	if shown.RemoteHost != "" && !named {
		return nil, errForwarded(name)
	}
	return shown, nil
}

func errForwarded(name string) error {
	return fmt.Errorf("Ollama forwards the model %q to its cloud, so prompts would leave this machine; "+
		"use a local model, or allow this one by making it a provider's default_model in the config", name)
}

// HasCloudTag follows Ollama's internal/modelref.
func HasCloudTag(name string) bool {
	colon := strings.LastIndexByte(name, ':')
	tag := strings.ToLower(strings.TrimSpace(name[colon+1:]))
	return colon >= 0 && (tag == "cloud" || strings.HasSuffix(tag, "-cloud"))
}

// choose returns the best local chat model.
func (m *ollama) choose(ctx context.Context) (string, error) {
	installed, err := m.installed(ctx)
	if err != nil {
		return "", err
	}
	ranked := Rank(installed, Budget{}, nil)
	if len(ranked) == 0 {
		return "", fmt.Errorf("Ollama at %s has no local chat model; get one, as with `ollama pull qwen3:8b`", m.provider.URL().Redacted())
	} else if len(ranked) > 1 && m.provider.Advisor != nil {
		budget, scores := m.provider.Advisor.Advise(ctx, m.provider)
		ranked = Rank(installed, budget, scores)
	}
	return ranked[0].ID, nil
}

// configure fixes the settings, since a change to num_ctx or shift makes Ollama reload the model.
func (m *ollama) configure(params Params, shown *api.ShowResponse) {
	p := m.provider
	options := params.sampling(p, "num_predict")
	m.info.NumCtx = cmp.Or(max(number(options["num_ctx"]), 0), p.NumCtx)
	if trained := shape(shown.ModelInfo).number("context_length"); trained > 0 {
		m.info.NumCtx = min(m.info.NumCtx, trained) // as Ollama does
	}
	m.info.Slots, m.info.Parameters = p.concurrency(), int64(number(shown.ModelInfo["general.parameter_count"]))
	if hasOneSlot(shown.Details) {
		m.info.Slots = 1
	}
	options["num_ctx"] = m.info.NumCtx
	if options["num_predict"] == nil { // the default lets a model that loops fill the context several times
		options["num_predict"] = m.info.NumCtx / 2
	}
	m.template = api.ChatRequest{Model: m.info.Name, Options: options, Truncate: new(false), Shift: new(false)}
	m.info.Key = keyOf(p.BaseURL, m.info.Name, shown.ModifiedAt, options, m.think)
	if keep, _ := p.KeepAliveFor(); keep != nil {
		m.template.KeepAlive = &api.Duration{Duration: *keep}
	}
}

func number(v any) int {
	switch v := v.(type) {
	case int:
		return max(v, 0)
	case float64:
		return max(int(v), 0)
	}
	return 0
}

func (m *ollama) Info() Info { return m.info }

// explain words a failure as its cause and the next step.
func (m *ollama) explain(ctx context.Context, name string, err error) error {
	at := m.provider.URL().Redacted()
	status, _ := errors.AsType[api.StatusError](err)
	message := withoutQuote(err.Error())
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("Ollama at %s: %w", at, context.Cause(ctx))
	case dial != nil && dial.Op == "dial":
		return fault.Unavailable.Errorf("cannot reach Ollama at %s (%w); install it from ollama.com and start it with `ollama serve`, "+
			"or set OLLAMA_HOST, or a provider's base_url in the config", at, dial.Err)
	case errors.Is(err, fault.OverLimit):
		return errEndless("Ollama at "+at, err)
	case status.StatusCode == http.StatusNotFound && name != "":
		return fault.NotFound.Errorf("Ollama at %s has no model %q; get it with `ollama pull`, or choose one from `ollama list`", at, name)
	case strings.Contains(message, "exceeds") && strings.Contains(message, "context"):
		return errContextFull(m.info)
	}
	failure := fmt.Errorf("Ollama at %s: %s", at, text.Shorten(message, 300))
	if code := status.StatusCode; code == 0 || code >= 500 || code == http.StatusTooManyRequests {
		return passing{error: failure}
	}
	return failure
}
