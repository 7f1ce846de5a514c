package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"understudy/internal/config"
)

// Answer is a reply for a caller to read.
type Answer struct {
	Content      string `json:"content"`
	Thinking     string `json:"thinking,omitempty"`
	FinishReason string `json:"finish_reason"` // stop, or length if it was cut off
	Usage        Usage  `json:"usage"`
}

// Ask opens a model for one request.
func Ask(ctx context.Context, p Provider, params Params, req Request) (*Answer, error) {
	if len(req.Messages) == 0 {
		return nil, errors.New("there are no messages")
	}
	for i, msg := range req.Messages {
		if !slices.Contains([]Role{System, User, Assistant}, msg.Role) {
			return nil, fmt.Errorf("message %d has the role %q; it must be system, user or assistant", i+1, msg.Role)
		}
	}
	m, err := Open(ctx, p, params)
	if err != nil {
		return nil, err
	}
	answer := &Answer{FinishReason: "stop"}
	reply, err := answer.Usage.Ask(ctx, m, req)
	switch {
	case err != nil:
		return nil, err
	case reply.AllThinking():
		return nil, fmt.Errorf("the model spent all %d tokens of its reply on thinking; raise max_tokens, or set think to false", reply.CompletionTokens)
	case reply.CutOff:
		answer.FinishReason = "length"
	case req.Format != nil && !json.Valid([]byte(reply.Content)):
		return nil, errors.New("the reply is not JSON, so the server does not enforce response_format; leave that out, or use another provider")
	}
	answer.Content, answer.Thinking = reply.Content, reply.Thinking
	return answer, nil
}

// Health is whether a provider answers, and what it has.
type Health struct {
	Status string   `json:"status"` // online or offline
	Models []string `json:"models"`
	URL    string   `json:"url"`
	Error  string   `json:"error,omitempty"`
}

// CheckHealth asks a provider for its models.
func CheckHealth(ctx context.Context, p Provider) Health {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Second, errors.New("no answer within 5 s"))
	defer cancel()
	h := Health{Status: "online", Models: []string{}, URL: p.URL().Redacted()}
	var err error
	if p.Type == config.Ollama {
		h.Models, err = ollamaNames(ctx, p)
	} else {
		h.Models, err = compatibleNames(ctx, p)
	}
	if h.Models = append([]string{}, h.Models...); err != nil {
		h.Status, h.Error = "offline", err.Error()
	}
	return h
}

func ollamaNames(ctx context.Context, p Provider) (names []string, err error) {
	m, err := newOllama(p)
	if err != nil {
		return nil, err
	}
	installed, err := m.client.List(ctx)
	if err != nil {
		return nil, m.explain(ctx, "", err)
	}
	for _, one := range installed.Models {
		names = append(names, one.Name)
	}
	return names, nil
}

func compatibleNames(ctx context.Context, p Provider) (names []string, err error) {
	m, err := newCompatible(p)
	if err != nil {
		return nil, err
	}
	listed, err := m.list(ctx)
	for _, one := range listed {
		names = append(names, one.ID)
	}
	return names, err
}
