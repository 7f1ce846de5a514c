package usage

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"understudy/internal/state"
	"understudy/internal/text"
)

// Report is the usage of every server and command that shares the state.
type Report struct {
	Stats Stats  `json:"stats"`
	Net   Net    `json:"net"`
	Note  string `json:"note"`
}

// Stats are the totals, and their parts.
type Stats struct {
	Totals
	ByTool    map[string]Totals `json:"byTool"`
	StartedAt int64             `json:"startedAt"`
}

// Net is what the caller was spared, in tokens. It can be negative.
type Net struct {
	TokensRead  int64 `json:"tokens_read_locally"`
	TokensSent  int64 `json:"tokens_sent_to_caller"`
	TokensSaved int64 `json:"tokens_saved"`
	Estimate    bool  `json:"estimate"`
}

const (
	note = "An estimate, at 4 bytes a token: all that was read in the caller's place, less all that it was sent, the tool listing and diffs included. " +
		"It assumes that the caller would have read the same, and it can be negative."
)

// since returns the first of so many days, or "" for zero, once all that was added is saved.
func (l *Ledger) since(days int) (string, error) {
	if days < 0 {
		return "", errors.New("days must be more than 0")
	}
	if err := l.Flush(); err != nil || days == 0 {
		return "", err
	}
	return day(time.Now().AddDate(0, 0, 1-min(days, 36500))), nil
}

// Report sums up today and the days before it, or all time if days is zero.
func (l *Ledger) Report(ctx context.Context, days int) (*Report, error) {
	since, err := l.since(days)
	if err != nil {
		return nil, err
	}
	type row struct {
		name  string
		first int64
		Totals
	}
	rows, err := state.Rows(ctx, l.db, func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.name, &r.first, &r.Calls, &r.PromptTokens, &r.CompletionTokens, &r.DelegatedBytes, &r.SentBytes)
		return r, err
	}, `SELECT name, min(first_at), sum(calls), sum(prompt_tokens), sum(completion_tokens), sum(delegated_bytes), sum(sent_bytes)
		FROM usage WHERE day >= ? GROUP BY name ORDER BY 2`, since)
	stats := Stats{ByTool: map[string]Totals{}}
	for _, r := range rows {
		stats.add(r.Totals)
		stats.ByTool[r.name], stats.StartedAt = r.Totals, cmp.Or(stats.StartedAt, r.first)
	}
	stats.StartedAt = cmp.Or(stats.StartedAt, time.Now().UnixMilli())
	read, sent := stats.DelegatedBytes/text.BytesPerToken, stats.SentBytes/text.BytesPerToken
	return &Report{stats, Net{read, sent, read - sent, true}, note}, err
}
