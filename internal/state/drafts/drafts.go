// Package drafts keeps what a person has ticked and typed on the page, so that it outlives the tab and the server.
package drafts

import (
	"context"
	"database/sql"
	"time"

	"understudy/internal/state"
)

// Draft is entries that only the page can read. Each is saved by itself, so that two tabs lose none of each other's.
type Draft map[string]string

// Store is safe for concurrent use.
type Store struct{ db *state.DB }

// NewStore returns the drafts in db.
func NewStore(db *state.DB) *Store { return &Store{db: db} }

// Settings owns the entries that belong to no change.
const Settings = ""

// Of returns the draft of a change.
func (s *Store) Of(ctx context.Context, owner string) (Draft, error) {
	entries, err := state.Rows(ctx, s.db, func(rows *sql.Rows) (entry [2]string, err error) {
		err = rows.Scan(&entry[0], &entry[1])
		return entry, err
	}, `SELECT key, value FROM drafts WHERE owner = ?`, owner)
	draft := Draft{}
	for _, entry := range entries {
		draft[entry[0]] = entry[1]
	}
	return draft, err
}

// Save sets some entries, and deletes those whose value is empty.
func (s *Store) Save(ctx context.Context, owner string, entries Draft) error {
	return s.db.Write(ctx, func(tx *sql.Tx) error {
		for key, value := range entries {
			_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)`, owner, key, value, time.Now().UnixMilli())
			if err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM drafts WHERE owner = ? AND value = ''`, owner)
		return err
	})
}

// Collect deletes the old entries of changes that are no longer staged.
func (s *Store) Collect(ctx context.Context, before state.Cutoff) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM drafts WHERE saved_at < ? AND owner <> ? AND owner NOT IN (SELECT id FROM changes)`,
		before.Work.UnixMilli(), Settings)
	return err
}
