package change

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// Verdict is how a check of a change ended, in a fresh container.
type Verdict struct {
	OK        bool     `json:"ok"`
	Argv      []string `json:"argv"`
	ExitCode  int      `json:"exit_code"`
	TimedOut  bool     `json:"timed_out,omitempty"`
	Rewrote   []string `json:"rewrote,omitempty"` // files that the check itself changed
	Digest    string   `json:"digest"`            // of the ops that were checked
	CheckedAt int64    `json:"checked_at"`
	// Stale is set once part of the change is committed or discarded. OK is then false.
	Stale bool `json:"stale,omitempty"`
}

// Record keeps the outcome of a check on c as it was read, and sets c.Verdict.
// Of v it takes Argv, ExitCode, TimedOut and Rewrote.
func (s *Store) Record(ctx context.Context, c *Change, v Verdict) error {
	v.Digest, v.CheckedAt = c.Ops.Digest(), time.Now().UnixMilli()
	c.Verdict = v.against(c)
	_, err := s.db.ExecContext(ctx, `INSERT INTO verdicts (change_id, checked_at, digest, argv, exit_code, timed_out, rewrote)
		SELECT id, ?, ?, ?, ?, ?, ? FROM changes WHERE id = ?`,
		v.CheckedAt, v.Digest, joinList(v.Argv), v.ExitCode, v.TimedOut, joinList(v.Rewrote), c.ID)
	return err
}

func (s *Store) readVerdict(ctx context.Context, c *Change) (*Verdict, error) {
	var (
		v             Verdict
		argv, rewrote string
	)
	err := s.db.QueryRowContext(ctx, `SELECT checked_at, digest, argv, exit_code, timed_out, rewrote FROM verdicts
		WHERE change_id = ? ORDER BY seq DESC LIMIT 1`, c.ID).Scan(&v.CheckedAt, &v.Digest, &argv, &v.ExitCode, &v.TimedOut, &rewrote)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	v.Argv, v.Rewrote = splitList(argv), splitList(rewrote)
	return v.against(c), err
}

func (v Verdict) against(c *Change) *Verdict {
	v.Stale = v.Digest != c.Ops.Digest()
	v.OK = v.ExitCode == 0 && !v.TimedOut && !v.Stale
	return &v
}
