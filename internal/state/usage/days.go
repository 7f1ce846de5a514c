package usage

import (
	"context"
	"database/sql"

	"understudy/internal/state"
	"understudy/internal/text"
)

// Day is one model's work on one day. What was sent with no model at work, such as a diff, has the model "".
type Day struct {
	Day         string `json:"day"`
	Model       string `json:"model"`
	Tasks       int    `json:"tasks"`
	Checked     int    `json:"checked"`
	Passed      int    `json:"passed"`
	TokensSaved int64  `json:"tokens_saved"` // as in Net
}

// Days returns those that Report sums up, oldest first.
func (l *Ledger) Days(ctx context.Context, days int) ([]Day, error) {
	since, err := l.since(days)
	if err != nil {
		return nil, err
	}
	return state.Rows(ctx, l.db, func(rows *sql.Rows) (d Day, err error) {
		err = rows.Scan(&d.Day, &d.Model, &d.Tasks, &d.Checked, &d.Passed, &d.TokensSaved)
		return d, err
	}, `SELECT day, model, sum(tasks), sum(checked), sum(passed), sum(delegated_bytes) / ?1 - sum(sent_bytes) / ?1
		FROM usage WHERE day >= ?2 GROUP BY day, model ORDER BY day, model`, text.BytesPerToken, since)
}
