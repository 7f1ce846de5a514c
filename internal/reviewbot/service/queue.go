package service

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"understudy/internal/forge"
	"understudy/internal/state"
)

// entry is a row of the table reviews, which internal/state/v6.sql explains.
type entry struct {
	id                    int64
	delivery, repo        string
	number                int
	head, base            string
	asker, accept, report string
	isMember              bool
	starts, failures      int
	createdAt             int64
}

func (e entry) isOf(other entry) bool { return e.repo == other.repo && e.number == other.number }

// How an entry ends.
const (
	posted     = "posted"
	superseded = "superseded"
	closed     = "closed"
	refused    = "refused"   // its asker is no member, or its repository is no longer listed
	abandoned  = "abandoned" // it could not be posted in time
)

// keepFor is how long an entry that has ended tells a repeated delivery, and keeps what a member accepted.
const keepFor = 90 * 24 * time.Hour

type queue struct{ db *state.DB }

// add ends the entries that the new one outdates. It adds none that repeats an earlier one.
func (q queue) add(ctx context.Context, e entry, kind forge.EventKind) (isNew bool, err error) {
	now := time.Now()
	err = q.db.Write(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, `SELECT NOT (
			EXISTS (SELECT 1 FROM reviews WHERE delivery = ?1)
			OR ?4 != '' AND EXISTS (SELECT 1 FROM reviews WHERE head = ?4 AND base = ?5 AND state IN ('open', 'posted')
				AND id = (SELECT max(id) FROM reviews WHERE repo = ?2 AND number = ?3 AND asker = ''))
			OR ?6 != '' AND EXISTS (SELECT 1 FROM reviews WHERE repo = ?2 AND number = ?3 AND asker = ?6 AND accept = ?7 AND state = 'open' AND NOT is_member))`,
			e.delivery, e.repo, e.number, e.head, e.base, e.asker, e.accept).Scan(&isNew); err != nil || !isNew {
			return err
		}
		if kind != forge.Commented { // a comment that is not yet known to be a member's may accept something
			if _, err := tx.ExecContext(ctx, `UPDATE reviews SET state = ?, report = '' WHERE repo = ? AND number = ? AND state = 'open' AND (asker = '' OR is_member)`,
				superseded, e.repo, e.number); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO reviews (delivery, repo, number, head, base, asker, accept, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			e.delivery, e.repo, e.number, e.head, e.base, e.asker, e.accept, now.UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM reviews WHERE state != 'open' AND created_at < ?`, now.Add(-keepFor).UnixMilli())
		return err
	})
	return isNew, err
}

// due returns the open entries that need not wait, the oldest first.
func (q queue) due(ctx context.Context) ([]entry, error) {
	return state.Rows(ctx, q.db, func(row *sql.Rows) (e entry, err error) {
		err = row.Scan(&e.id, &e.repo, &e.number, &e.head, &e.base, &e.asker, &e.accept, &e.report, &e.isMember, &e.starts, &e.failures, &e.createdAt)
		return e, err
	}, `SELECT id, repo, number, head, base, asker, accept, report, is_member, starts, failures, created_at
		FROM reviews WHERE state = 'open' AND not_before <= ? ORDER BY id`, time.Now().UnixMilli())
}

// supersededBefore returns the heads and bases of those since the pull request's last review that ran to its end.
func (q queue) supersededBefore(ctx context.Context, e entry) ([]entry, error) {
	return state.Rows(ctx, q.db, func(row *sql.Rows) (older entry, err error) {
		err = row.Scan(&older.head, &older.base)
		return older, err
	}, `SELECT DISTINCT head, base FROM reviews WHERE repo = ?1 AND number = ?2 AND state = 'superseded'
		AND id > (SELECT coalesce(max(id), 0) FROM reviews WHERE repo = ?1 AND number = ?2 AND state IN ('posted', 'closed'))`, e.repo, e.number)
}

func (q queue) length(ctx context.Context) (n int, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT count(*) FROM reviews WHERE state = 'open'`).Scan(&n)
	return n, err
}

// accepted returns all the ids that members have let through on an entry's pull request, or on another that had its commit, and so shares its status.
func (q queue) accepted(ctx context.Context, e entry) ([]string, error) {
	var all string
	err := q.db.QueryRowContext(ctx, `SELECT coalesce(group_concat(accept, ' '), '') FROM reviews WHERE repo = ?1 AND is_member
		AND (number = ?2 OR number IN (SELECT number FROM reviews WHERE repo = ?1 AND head = ?3))`, e.repo, e.number, e.head).Scan(&all)
	return slices.Compact(slices.Sorted(strings.FieldsSeq(all))), err
}

// save keeps how far an open entry has got, and has it wait for a while.
func (q queue) save(ctx context.Context, e entry, wait time.Duration) error {
	return q.exec(ctx, `UPDATE reviews SET head = ?, base = ?, report = ?, is_member = ?, starts = ?, failures = ?, not_before = ? WHERE id = ? AND state = 'open'`,
		e.head, e.base, e.report, e.isMember, e.starts, e.failures, time.Now().Add(wait).UnixMilli(), e.id)
}

func (q queue) end(ctx context.Context, e entry, how string) error {
	return q.exec(ctx, `UPDATE reviews SET state = ?, report = '' WHERE id = ? AND state = 'open'`, how, e.id)
}

// exec is not cancelled with ctx, since it notes what has happened.
func (q queue) exec(ctx context.Context, query string, args ...any) error {
	ctx = context.WithoutCancel(ctx)
	return q.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, query, args...)
		return err
	})
}
