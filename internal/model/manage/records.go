package manage

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"understudy/internal/model"
	"understudy/internal/state"
)

// Used implements model.Advisor. It saves at most once an hour for each model, so that a call seldom waits for the disk.
func (l *Library) Used(p model.Provider, name string) {
	key, now := p.Server()+" "+model.Canonical(name), time.Now()
	if last, ok := l.noted.Load(key); ok && now.Sub(last.(time.Time)) < time.Hour {
		return
	}
	l.noted.Store(key, now)
	_, err := l.db.Exec(`INSERT INTO models VALUES (?, ?, ?, 0, 0) ON CONFLICT DO UPDATE SET used_at = excluded.used_at`, p.Server(), model.Canonical(name), now.UnixMilli())
	if err != nil {
		slog.Warn("a model's use was not saved", "cause", err)
	}
}

// Score keeps how a model did in the eval, in place of any earlier result.
func (l *Library) Score(ctx context.Context, p model.Provider, name string, s model.Score) error {
	_, err := l.db.ExecContext(ctx, `INSERT INTO models VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET eval_solved = excluded.eval_solved, eval_tasks = excluded.eval_tasks`,
		p.Server(), model.Canonical(name), time.Now().UnixMilli(), s.Solved, s.Tasks)
	return err
}

// records returns both by canonical name. A later use under another address counts, since that may be the same server.
func (l *Library) records(ctx context.Context, p model.Provider) (map[string]time.Time, map[string]model.Score, error) {
	used, scores := map[string]time.Time{}, map[string]model.Score{}
	_, err := state.Rows(ctx, l.db, func(rows *sql.Rows) (name string, err error) {
		var at int64
		var s model.Score
		err = rows.Scan(&name, &at, &s.Solved, &s.Tasks)
		used[name], scores[name] = time.UnixMilli(at), s
		return name, err
	}, `SELECT name, (SELECT max(used_at) FROM models WHERE name = m.name), eval_solved, eval_tasks FROM models m WHERE server = ?`, p.Server())
	return used, scores, err
}
