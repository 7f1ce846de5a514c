package model

import (
	"cmp"
	"context"
	"fmt"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// Purse holds the budget for the providers that cost money.
type Purse interface {
	// Reserve books the most that a call may cost, and returns how long its reply may then be. The call must
	// be settled with the tokens that it took; if it is not, all stays booked.
	Reserve(ctx context.Context, p Provider, want Tokens) (reply int, settle func(tokens int), err error)
}

// Tokens is what a call needs.
type Tokens struct {
	Prompt     int
	LeastReply int // with less, it is not made
	MostReply  int
}

// IsPaid reports whether the config says that the provider costs money.
func (p Provider) IsPaid() bool { return p.Tier != "" || p.USDPer1K != nil && *p.USDPer1K > 0 }

// paid is a model whose every call is within the budget, whichever tool makes it.
type paid struct {
	Model
	provider Provider
	asked    int // the caller's own limit on a reply, or zero
}

// usefulReply is the least that is worth paying a prompt for.
const usefulReply = 64

func newPaid(m Model, p Provider, params Params) (Model, error) {
	if !p.IsPaid() {
		return m, nil
	}
	if p.Purse == nil {
		return nil, fault.OverLimit.Errorf("provider %q costs money, and there is no budget to hold it to", p.Name)
	}
	options := params.sampling(p, "max_tokens")
	for _, name := range []string{"n", "best_of"} {
		if options[name] != nil && number(options[name]) != 1 {
			return nil, fmt.Errorf("provider %q costs money, and the option %s would multiply that; leave it out", p.Name, name)
		}
	}
	return paid{Model: m, provider: p, asked: params.MaxTokens}, nil
}

// Info has one slot, since a reply that is made ahead of need may be paid for and not used.
func (m paid) Info() Info {
	info := m.Model.Info()
	info.Slots = 1
	return info
}

func (m paid) Chat(ctx context.Context, req Request) (Reply, error) {
	want := Tokens{MostReply: cmp.Or(m.asked, m.Info().NumCtx/2)}
	if req.MaxTokens > 0 {
		want.MostReply = min(want.MostReply, req.MaxTokens)
	}
	want.LeastReply = min(cmp.Or(m.asked, usefulReply), want.MostReply)
	want.Prompt = (Size(req) - messageOverhead*len(req.Messages) + text.BytesPerToken - 1) / text.BytesPerToken
	allowed, settle, err := m.provider.Purse.Reserve(ctx, m.provider, want)
	if err != nil {
		return Reply{}, fmt.Errorf("provider %q was not called, since it costs money: %w", m.provider.Name, err)
	}
	req.MaxTokens, req.Enough = allowed, nil // only a whole reply has the count that is billed
	reply, err := m.Model.Chat(ctx, req)
	if tokens := reply.PromptTokens + reply.CompletionTokens; err == nil && tokens > 0 {
		settle(tokens)
	}
	return reply, err
}
