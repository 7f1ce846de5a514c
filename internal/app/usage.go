package app

import (
	"context"
	"sync/atomic"

	"understudy/internal/state/output"
	"understudy/internal/state/usage"
)

// Usage reports what local models have done in the last so many days, or with zero ever.
func (c *Call) Usage(ctx context.Context, days int) (*usage.Report, error) {
	return c.usage.Report(ctx, days)
}

// UsageByDay is Usage for each day and model.
func (c *Call) UsageByDay(ctx context.Context, days int) ([]usage.Day, error) {
	all, err := c.usage.Days(ctx, days)
	return listOf(all), err
}

// Metered returns a context that counts the tokens of a person's command under a name.
// Such a command spares no calling agent anything, so what it reads is left out.
func (c *Call) Metered(ctx context.Context, name string) context.Context {
	var counted atomic.Bool
	meter := c.usage.Meter(name)
	return usage.With(ctx, func(t usage.Totals) {
		t.DelegatedBytes = 0
		if !counted.Swap(true) {
			t.Calls = 1
		}
		meter(t)
	})
}

// CountSent counts what a server sent to the calling model besides results, such as its list of tools.
func (a *App) CountSent(ctx context.Context, name string, message any) {
	if opened, err := a.open(ctx); err == nil { // otherwise each call says what is wrong
		opened.usage.Add(name, usage.Totals{SentBytes: int64(output.Size(message))})
	}
}
