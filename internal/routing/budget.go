package routing

import (
	"context"
	"database/sql"
	"time"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/sys/fault"
)

// cost is that of one call to a paid provider.
type cost struct {
	tokens int
	usd    float64
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// spent returns today's tokens, and this month's dollars.
func spent(ctx context.Context, db querier, day string) (so cost, err error) {
	err = db.QueryRowContext(ctx, `SELECT coalesce(sum(tokens) FILTER (WHERE day = ?1), 0), total(usd) FROM spending
		WHERE substr(day, 1, 7) = substr(?1, 1, 7)`, day).Scan(&so.tokens, &so.usd)
	return so, err
}

// afford fails with fault.OverLimit if a call would pass a limit.
func afford(ctx context.Context, db querier, limits config.Routing, day string, c cost) error {
	so, err := spent(ctx, db, day)
	switch {
	case err != nil:
		return err
	case c.tokens > limits.CallTokens:
		return fault.OverLimit.Errorf("its %d tokens are past routing.call_tokens", c.tokens)
	case so.tokens+c.tokens > limits.DayTokens:
		return fault.OverLimit.Errorf("%d tokens are spent today, and it would pass routing.day_tokens", so.tokens)
	case so.usd+c.usd > limits.MonthUSD:
		return fault.OverLimit.Errorf("$%.2f is spent this month, and it would pass routing.month_usd", so.usd)
	}
	return nil
}

func spend(tx *sql.Tx, day string, c cost) error {
	_, err := tx.Exec(`INSERT INTO spending VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens, usd = usd + excluded.usd`, day, c.tokens, c.usd)
	return err
}

func today() string { return time.Now().Format(time.DateOnly) }

// Reserve implements model.Purse. It books before the call, so that calls at once cannot overspend, nor a crash forget one.
func (r *Router) Reserve(ctx context.Context, p model.Provider, want model.Tokens) (reply int, settle func(tokens int), err error) {
	day, limits := today(), r.settings.Now().Routing
	costOf := func(tokens int) cost { return cost{tokens, priceOf(p) * float64(tokens)} }
	err = r.db.Write(ctx, func(tx *sql.Tx) error {
		if err := afford(ctx, tx, limits, day, costOf(want.Prompt+want.LeastReply)); err != nil {
			return err
		}
		so, err := spent(ctx, tx, day)
		if err != nil {
			return err
		}
		left := float64(min(limits.CallTokens, limits.DayTokens-so.tokens))
		if priceOf(p) > 0 {
			left = min(left, (limits.MonthUSD-so.usd)/priceOf(p))
		}
		reply = max(min(int(left)-want.Prompt, want.MostReply), want.LeastReply)
		return spend(tx, day, costOf(want.Prompt+reply))
	})
	settle = func(tokens int) { // if that fails, the most stays booked
		_ = r.db.Write(context.WithoutCancel(ctx), func(tx *sql.Tx) error { return spend(tx, day, costOf(tokens-want.Prompt-reply)) })
	}
	return reply, settle, err
}
