package model

import (
	"context"
	"time"
)

// Usage is what some work cost.
type Usage struct {
	Provider         string `json:"provider"`
	Model            string `json:"model"`
	PromptTokens     int    `json:"promptTokens"`
	CompletionTokens int    `json:"completionTokens"`
	ElapsedMs        int64  `json:"elapsedMs"`
	LLMCalls         int    `json:"llmCalls"`
}

// Add counts other work in, but for its time.
func (u *Usage) Add(other Usage) {
	if other.Model != "" {
		u.Provider, u.Model = other.Provider, other.Model
	}
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.LLMCalls += other.LLMCalls
}

// Ask is m.Chat, counted in u.
func (u *Usage) Ask(ctx context.Context, m Model, req Request) (Reply, error) {
	began := time.Now()
	reply, err := m.Chat(ctx, req)
	if u.Provider, u.Model = m.Info().Provider, m.Info().Name; err == nil {
		u.Add(Usage{PromptTokens: reply.PromptTokens, CompletionTokens: reply.CompletionTokens, LLMCalls: 1})
	}
	u.ElapsedMs += time.Since(began).Milliseconds()
	return reply, err
}
