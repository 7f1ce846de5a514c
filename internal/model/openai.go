package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"understudy/internal/config"
	"understudy/internal/model/openai"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/internal/text/lazy"
)

// compatible is a model on a server with OpenAI's API.
type compatible struct {
	provider   Provider
	client     *http.Client
	info       Info
	sampling   config.Options
	think      config.Think
	callsTools bool
	refused    atomic.Uint32 // the wording that the server has objected to
}

func newCompatible(p Provider) (m *compatible, err error) {
	m = &compatible{provider: p, callsTools: true}
	m.client, err = p.httpClient()
	return m, err
}

func openCompatible(ctx context.Context, p Provider, params Params) (*compatible, error) {
	m, err := newCompatible(p)
	if err != nil {
		return nil, err
	}
	m.info = Info{Provider: p.Name, Name: cmp.Or(params.Model, p.DefaultModel), NumCtx: cmp.Or(params.NumCtx, p.NumCtx), Slots: max(p.MaxConcurrent, 1)}
	if HasCloudTag(m.info.Name) && Canonical(m.info.Name) != Canonical(p.DefaultModel) {
		return nil, errForwarded(m.info.Name)
	}
	ctx, cancel := m.provider.withLookupTimeout(ctx)
	defer cancel()
	listed, err := m.list(ctx)
	if m.info.Name == "" && len(listed) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("the server at %s lists no model; load one, or name one in the provider's default_model", p.URL().Redacted()))
	} else if m.info.Name == "" {
		m.info.Name = listed[max(slices.IndexFunc(listed, func(one openai.Model) bool { return MayChat(one.ID) }), 0)].ID
	}
	for _, one := range listed {
		if one.ID == m.info.Name {
			m.lowerContext(one.Context)
		}
	}
	loaded := m.askLlamaServer(ctx)
	m.askLMStudio(ctx)
	m.think, m.sampling = cmp.Or(params.Think, p.Think), params.sampling(p, "max_tokens")
	delete(m.sampling, "num_ctx")
	if predict := m.sampling["num_predict"]; predict != nil { // Ollama's name
		m.sampling["max_tokens"] = cmp.Or(m.sampling["max_tokens"], predict)
		delete(m.sampling, "num_predict")
	}
	if served := servedAs(m.info.Name, listed); served != "" {
		m.info.Key = keyOf(p.BaseURL, m.info.Name, served, loaded, m.sampling, m.think)
	}
	return m, nil
}

// servedAs describes what answers to a name. A server with one model takes any name for it.
func servedAs(name string, listed []openai.Model) string {
	if i := slices.IndexFunc(listed, func(one openai.Model) bool { return one.ID == name }); i >= 0 {
		listed = listed[i : i+1]
	}
	var b strings.Builder
	for _, one := range listed {
		if owner := string(one.Owner); owner == `"llamacpp"` || owner == `"vllm"` { // they give the time of the request
			one.Created = nil
		}
		_ = json.NewEncoder(&b).Encode(one) // it was read as JSON
	}
	return b.String()
}

// ollamas remembers, by URL, which servers are Ollama.
var ollamas sync.Map

// native returns an Ollama that was configured by its /v1 as what it is: there, it would cut prompts unsaid.
func (p Provider) native(ctx context.Context) Provider {
	top, ok := p.beside("")
	if p.Type != config.OpenAI || !ok {
		return p
	}
	is, known := ollamas.Load(top)
	if m, err := newCompatible(p); !known && err == nil {
		ctx, cancel := m.provider.withLookupTimeout(ctx)
		defer cancel()
		body, err := m.get(ctx, top+"/")
		if _, answered := errors.AsType[*refusal](err); err == nil || answered {
			is, _ = ollamas.LoadOrStore(top, string(body) == "Ollama is running")
		}
	}
	if is == true {
		p.Type, p.BaseURL = config.Ollama, top
	}
	return p
}

func (m *compatible) list(ctx context.Context) ([]openai.Model, error) {
	var models openai.Models
	body, err := m.get(ctx, m.provider.BaseURL+"/models")
	if err == nil && json.Unmarshal(body, &models) != nil {
		err = errors.New("its list of models is not JSON; check the provider's base_url")
	}
	if err != nil {
		return nil, m.explain(ctx, err)
	}
	return models.Data, nil
}

func (m *compatible) get(ctx context.Context, url string) ([]byte, error) {
	answer, err := m.send(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	return io.ReadAll(answer.Body)
}

// refusal is an answer with an error's status.
type refusal struct {
	status     int
	message    string
	retryAfter string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.message) }

func (m *compatible) send(ctx context.Context, method, url string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	answer, err := m.client.Do(req)
	if err != nil || answer.StatusCode == http.StatusOK {
		return answer, err
	}
	defer answer.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(answer.Body, maxRefusalBytes)) // the status says enough
	var failure openai.Response
	if json.Unmarshal(said, &failure) == nil && failure.Error != nil {
		said = []byte(failure.Error.Message)
	}
	return nil, &refusal{answer.StatusCode, strings.TrimSpace(string(said)), answer.Header.Get("Retry-After")}
}

func (m *compatible) Info() Info { return m.info }

func (m *compatible) Chat(ctx context.Context, req Request) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx) // a reply may be left before its end
	defer cancel()
	answer, err := m.post(ctx, req)
	if err != nil {
		return Reply{}, err
	}
	defer answer.Body.Close()
	reply, err := readReply(answer, req)
	if err != nil {
		return Reply{}, m.explain(ctx, err)
	}
	return reply, nil
}

// post sends a chat request, and again in other words for as long as the server's refusal shows how.
func (m *compatible) post(ctx context.Context, req Request) (*http.Response, error) {
	refused := wording(m.refused.Load())
	body, err := m.request(req, refused)
	if err != nil {
		return nil, err
	}
	for {
		answer, failure := m.send(ctx, http.MethodPost, m.provider.BaseURL+"/chat/completions", body)
		if failure == nil {
			return answer, nil
		}
		refused |= refusedIn(failure)
		reworded, err := m.request(req, refused)
		if err != nil || bytes.Equal(reworded, body) {
			return nil, m.explain(ctx, failure)
		}
		m.refused.Or(uint32(refused))
		body = reworded
	}
}

var (
	tooLong = lazy.Compile(`(?i)context (length|size|window)|maximum context|too many tokens|prompt is too long`)
	noTools = lazy.Compile(`(?i)not support tool|tools? (are|is|use is) not supported|tool.*requires --|--jinja`)
)

func (m *compatible) explain(ctx context.Context, err error) error {
	at := m.provider.URL().Redacted()
	dial, _ := errors.AsType[*net.OpError](err)
	refused, _ := errors.AsType[*refusal](err)
	status := cmp.Or(refused, &refusal{}).status
	failure := fmt.Errorf("the server at %s: %s", at, text.Shorten(withoutQuote(err.Error()), 300))
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the server at %s: %w", at, context.Cause(ctx))
	case dial != nil && dial.Op == "dial":
		return fault.Unavailable.Errorf("cannot reach the server at %s (%w); start it, or correct the provider's base_url", at, dial.Err)
	case errors.Is(err, fault.OverLimit):
		return errEndless("the server at "+at, err)
	case status == http.StatusUnauthorized || status == http.StatusForbidden: // its message may quote the key
		return fmt.Errorf("the server at %s refuses the key (HTTP %d); check the variable that the provider's api_key_env names", at, status)
	case status != http.StatusTooManyRequests && tooLong.MatchString(err.Error()):
		return errContextFull(m.info)
	case noTools.MatchString(err.Error()):
		return fmt.Errorf("%w: %w", errNoTools, failure)
	case status == http.StatusNotFound:
		missing := fault.NotFound.Errorf("%w; check that it has the model %q, and the provider's base_url", failure, m.info.Name)
		return fault.Advise(advice.Of(ctx), missing.Then(advice.ListModels)) // here, since a result may keep only its text
	case refused == nil:
		return passing{error: failure}
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return passing{failure, parseRetryAfter(refused.retryAfter)}
	}
	return failure
}
