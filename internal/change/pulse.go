package change

import "context"

// Pulse returns a text that is another once any process has staged, checked, committed or discarded. It is cheap.
func (s *Store) Pulse(ctx context.Context) (pulse string, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT concat_ws(' ',
		(SELECT concat_ws(' ', count(*), max(created_at), total(length(summary) + length(unfinished))) FROM changes),
		(SELECT count(*) FROM ops WHERE owner IN (SELECT id FROM changes)),
		(SELECT concat_ws(' ', count(*), max(seq)) FROM verdicts),
		(SELECT max(seq) FROM commits WHERE `+isApplied+`),
		(SELECT max(rowid) FROM runs))`).Scan(&pulse)
	return pulse, err
}
