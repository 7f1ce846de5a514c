// Package usage counts what the local model did, and what the caller was sent for it.
package usage

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"time"

	"understudy/internal/state"
)

// Totals are the counts of some calls.
type Totals struct {
	Calls            int   `json:"calls"`
	PromptTokens     int   `json:"promptTokens"`
	CompletionTokens int   `json:"completionTokens"`
	DelegatedBytes   int64 `json:"delegatedBytes"` // read in the caller's place
	SentBytes        int64 `json:"sentBytes"`      // sent to the caller
}

func (t *Totals) add(other Totals) {
	t.Calls += other.Calls
	t.PromptTokens += other.PromptTokens
	t.CompletionTokens += other.CompletionTokens
	t.DelegatedBytes += other.DelegatedBytes
	t.SentBytes += other.SentBytes
}

// Ledger is safe for concurrent use. It saves a little later, so that no call waits for the disk.
type Ledger struct {
	db     *state.DB
	saving sync.Mutex

	mu      sync.Mutex
	pending map[string]Totals
	timer   *time.Timer
}

// NewLedger returns a ledger that must be flushed before db is closed.
func NewLedger(db *state.DB) *Ledger { return &Ledger{db: db} }

const saveAfter = 2 * time.Second

// Add counts something under the name of a tool or a request.
func (l *Ledger) Add(name string, t Totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		l.pending = map[string]Totals{}
		l.timer = time.AfterFunc(saveAfter, func() {
			if err := l.Flush(); err != nil {
				slog.Warn("some usage was not saved", "cause", err)
			}
		})
	}
	t.add(l.pending[name])
	l.pending[name] = t
}

// Flush saves all that was added.
func (l *Ledger) Flush() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	pending := l.pending
	if l.pending = nil; pending != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()
	if pending == nil {
		return nil
	}
	now := time.Now()
	return l.db.Write(context.Background(), func(tx *sql.Tx) error {
		for name, t := range pending {
			_, err := tx.Exec(`INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls,
				prompt_tokens = prompt_tokens + excluded.prompt_tokens, completion_tokens = completion_tokens + excluded.completion_tokens,
				delegated_bytes = delegated_bytes + excluded.delegated_bytes, sent_bytes = sent_bytes + excluded.sent_bytes`,
				day(now), name, now.UnixMilli(), t.Calls, t.PromptTokens, t.CompletionTokens, t.DelegatedBytes, t.SentBytes)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func day(t time.Time) string { return t.Format(time.DateOnly) }

// Meter counts for one call.
type Meter func(Totals)

type meterKey struct{}

// With returns a context whose work is counted by m.
func With(ctx context.Context, m Meter) context.Context { return context.WithValue(ctx, meterKey{}, m) }

// Of returns a context's meter, or one that counts nothing.
func Of(ctx context.Context) Meter {
	if m, ok := ctx.Value(meterKey{}).(Meter); ok {
		return m
	}
	return func(Totals) {}
}
