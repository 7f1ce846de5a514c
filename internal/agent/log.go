package agent

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// Log keeps the runs' transcripts, which are for people: they hold file content.
type Log struct{ db *state.DB }

// NewLog returns the log in db.
func NewLog(db *state.DB) *Log { return &Log{db: db} }

// Run is one logged run.
type Run struct {
	ID         string          `json:"id"`
	StartedAt  int64           `json:"startedAt"`
	Dir        string          `json:"dir"`
	Task       string          `json:"task"`
	Model      string          `json:"model"`
	ChangeID   string          `json:"change_id,omitempty"`
	Follows    string          `json:"follows,omitempty"` // the change that it went on from
	Aborted    string          `json:"aborted,omitempty"`
	Transcript []model.Message `json:"transcript,omitempty"`
	Terms
}

// Terms is what a run was held to.
type Terms struct {
	Checks     [][]string `json:"checks,omitempty"`
	WriteGlobs []string   `json:"write_globs,omitempty"`
	Limits     Limits     `json:"limits,omitzero"`
}

func (l *Log) add(ctx context.Context, r Run) error {
	terms, _ := json.Marshal(r.Terms) // it is plain data
	transcript, err := json.Marshal(r.Transcript)
	if err == nil {
		_, err = l.db.ExecContext(ctx, `INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			r.ID, r.StartedAt, r.Dir, r.Task, r.Model, r.ChangeID, r.Aborted, string(transcript), string(terms), r.Follows)
	}
	return err
}

// Runs returns the runs in a scope, newest first, without their transcripts.
func (l *Log) Runs(ctx context.Context, scope *policy.Scope) ([]Run, error) {
	runs, err := state.Rows(ctx, l.db, func(rows *sql.Rows) (r Run, err error) {
		err = rows.Scan(&r.ID, &r.StartedAt, &r.Dir, &r.Task, &r.Model, &r.ChangeID, &r.Aborted, &r.Follows)
		return r, err
	}, `SELECT id, started_at, dir, task, model, change_id, aborted, follows FROM runs ORDER BY started_at DESC`)
	return slices.DeleteFunc(runs, func(r Run) bool { return !scope.Contains(r.Dir) }), err
}

// Rounds returns the runs whose changes are staged or committed, newest first. Follows is set only if that change is staged.
func (l *Log) Rounds(ctx context.Context) ([]Run, error) {
	return state.Rows(ctx, l.db, func(rows *sql.Rows) (r Run, err error) {
		err = rows.Scan(&r.ID, &r.Model, &r.ChangeID, &r.Aborted, &r.Follows)
		return r, err
	}, `SELECT id, model, change_id, aborted, iif(follows IN (SELECT id FROM changes), follows, '') FROM runs
		WHERE change_id IN (SELECT id FROM changes) OR ? || change_id IN (SELECT id FROM commits) ORDER BY started_at DESC`, change.CommitPrefix)
}

// Fill reads a run's transcript and its terms.
func (l *Log) Fill(ctx context.Context, r *Run) error {
	var transcript, terms []byte
	if err := l.db.QueryRowContext(ctx, `SELECT transcript, terms FROM runs WHERE id = ?`, r.ID).Scan(&transcript, &terms); err != nil {
		return fmt.Errorf("read the transcript of run %s: %w", r.ID, err)
	}
	return errors.Join(json.Unmarshal(transcript, &r.Transcript), json.Unmarshal(terms, &r.Terms))
}

// of returns the run that staged a change, with its transcript.
func (l *Log) of(ctx context.Context, changeID string) (r Run, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT id, dir, started_at FROM runs WHERE change_id = ? ORDER BY started_at DESC`, changeID).Scan(&r.ID, &r.Dir, &r.StartedAt)
	if errors.Is(err, sql.ErrNoRows) {
		words := advice.Of(ctx)
		return r, fault.NotFound.Errorf("%s: change %s has no conversation, since no agent staged it; give it as %s", words.Name("continue_from"), changeID, words.Name("on"))
	} else if err == nil {
		err = l.Fill(ctx, &r)
	}
	return r, err
}

// Collect deletes old runs, but for those that a staged change can be continued from.
func (l *Log) Collect(ctx context.Context, before state.Cutoff) error {
	_, err := l.db.ExecContext(ctx, `DELETE FROM runs WHERE started_at < ? AND change_id NOT IN (SELECT id FROM changes)`, before.Work.UnixMilli())
	return err
}
