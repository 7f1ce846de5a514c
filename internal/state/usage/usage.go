// Package usage counts what the local model did, and what the caller was sent for it.
package usage

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"sync/atomic"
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

	Model   string `json:"-"` // that did the work, if one did
	Tasks   int    `json:"-"` // the agent's runs
	Checked int    `json:"-"` // those of them that had a check
	Passed  int    `json:"-"`
}

func (t *Totals) add(other Totals) {
	t.Calls += other.Calls
	t.PromptTokens += other.PromptTokens
	t.CompletionTokens += other.CompletionTokens
	t.DelegatedBytes += other.DelegatedBytes
	t.SentBytes += other.SentBytes
	t.Tasks += other.Tasks
	t.Checked += other.Checked
	t.Passed += other.Passed
}

// Ledger is safe for concurrent use. It saves a little later, so that no call waits for the disk.
type Ledger struct {
	db     *state.DB
	saving sync.Mutex

	mu      sync.Mutex
	pending map[account]Totals
	timer   *time.Timer
}

type account struct{ name, model string }

// NewLedger returns a ledger that must be flushed before db is closed.
func NewLedger(db *state.DB) *Ledger { return &Ledger{db: db} }

const saveAfter = 2 * time.Second

// Add counts something under the name of a tool or a request.
func (l *Ledger) Add(name string, t Totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		l.pending = map[account]Totals{}
		l.timer = time.AfterFunc(saveAfter, func() {
			if err := l.Flush(); err != nil {
				slog.Warn("some usage was not saved", "cause", err)
			}
		})
	}
	to := account{name, t.Model}
	t.add(l.pending[to])
	l.pending[to] = t
}

// Meter returns one for a call. What names no model goes to the one that worked last in that call.
func (l *Ledger) Meter(name string) Meter {
	var latest atomic.Value
	latest.Store("")
	return func(t Totals) {
		if t.Model != "" {
			latest.Store(t.Model)
		}
		t.Model = latest.Load().(string)
		l.Add(name, t)
	}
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
		for to, t := range pending {
			_, err := tx.Exec(`INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls,
				prompt_tokens = prompt_tokens + excluded.prompt_tokens, completion_tokens = completion_tokens + excluded.completion_tokens,
				delegated_bytes = delegated_bytes + excluded.delegated_bytes, sent_bytes = sent_bytes + excluded.sent_bytes,
				tasks = tasks + excluded.tasks, checked = checked + excluded.checked, passed = passed + excluded.passed`,
				day(now), to.name, now.UnixMilli(), t.Calls, t.PromptTokens, t.CompletionTokens, t.DelegatedBytes, t.SentBytes,
				to.model, t.Tasks, t.Checked, t.Passed)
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
