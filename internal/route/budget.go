package route

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"understudy/internal/config"
)

// cost is that of one call to a provider with a tier.
type cost struct {
	tokens int
	usd    float64
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// overBudget is a limit that a call would pass.
type overBudget struct{ error }

// afford fails with overBudget if a call would pass a limit.
func afford(ctx context.Context, db querier, limits config.Routing, day string, c cost) error {
	var today int
	var month float64
	err := db.QueryRowContext(ctx, `SELECT coalesce(sum(tokens) FILTER (WHERE day = ?1), 0), total(usd) FROM spending WHERE substr(day, 1, 7) = substr(?1, 1, 7)`, day).Scan(&today, &month)
	switch {
	case err != nil:
		return err
	case c.tokens > limits.CallTokens:
		return overBudget{fmt.Errorf("its %d tokens are past routing.call_tokens", c.tokens)}
	case today+c.tokens > limits.DayTokens:
		return overBudget{fmt.Errorf("%d tokens are spent today, and it would pass routing.day_tokens", today)}
	case month+c.usd > limits.MonthUSD:
		return overBudget{fmt.Errorf("$%.2f is spent this month, and it would pass routing.month_usd", month)}
	}
	return nil
}

func spend(tx *sql.Tx, day string, c cost) error {
	_, err := tx.Exec(`INSERT INTO spending VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens, usd = usd + excluded.usd`, day, c.tokens, c.usd)
	return err
}

func today() string { return time.Now().Format(time.DateOnly) }

// reserve books the most that a call may cost before it is made, so that calls at once cannot overspend, nor a crash forget one.
func (r *Router) reserve(ctx context.Context, limits config.Routing, most cost) (settle func(actual cost) error, err error) {
	day := today()
	err = r.db.Write(ctx, func(tx *sql.Tx) error {
		if err := afford(ctx, tx, limits, day, most); err != nil {
			return err
		}
		return spend(tx, day, most)
	})
	return func(actual cost) error {
		return r.db.Write(context.WithoutCancel(ctx), func(tx *sql.Tx) error {
			return spend(tx, day, cost{actual.tokens - most.tokens, actual.usd - most.usd})
		})
	}, err
}
