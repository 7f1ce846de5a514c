package outcomes

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"understudy/internal/state"
	"understudy/internal/text"
)

// outcome is what became of one piece of work.
type outcome struct {
	ID        string   `json:"id"`
	Timestamp float64  `json:"timestamp"`
	Source    string   `json:"source"`
	Status    string   `json:"status"` // a verdict, or PARTIAL, ABSTAINED, ESCALATED or APPROVAL_REQUIRED
	Verified  bool     `json:"verified"`
	Evidence  []string `json:"evidence_refs"`
	Features  Features `json:"features,omitempty"`
}

func (o outcome) insert(tx *sql.Tx, p Project, feedbackID string) (isNew bool, err error) {
	data, err := json.Marshal(o)
	if err != nil {
		return false, err
	}
	return added(tx.Exec(`INSERT OR IGNORE INTO qa_outcomes VALUES (?, ?, ?, ?, ?, '')`, p, o.ID, o.Timestamp, string(data), feedbackID))
}

// shortened takes the start of a text that may be of any length.
func shortened(task string) Task {
	return Task{Text: text.Head(text.Squeezed(task), maxTaskChars), Tags: []string{}, Risk: "standard"}
}

// Check is a check that the server ran on a local model's work.
type Check struct {
	Task, Model, RunID string
	Passed             bool
	Telling            bool // it failed before the work, so a pass shows something
	Duration           time.Duration
	Tokens             int
}

// AddCheck keeps a check as a verified outcome.
func (l *Ledger) AddCheck(ctx context.Context, p Project, c Check) error {
	claim := Claim{
		Route: "local", Verdict: "FAIL", VerifiedBy: byServer, Evidence: []string{"run:" + c.RunID}, Model: c.Model, Harness: "understudy",
		DurationMs: new(float64(c.Duration.Milliseconds())), Tokens: &c.Tokens,
	}
	if c.Passed && c.Telling {
		claim.Verdict = "PASS"
	} else if c.Passed {
		claim.Verdict = "UNCERTAIN"
	}
	claim.Score = new(scores[claim.Verdict].usual)
	r := newRecord(shortened(c.Task), claim)
	return l.db.Write(ctx, func(tx *sql.Tx) error {
		_, recordErr := r.insert(tx, p)
		_, err := outcome{ID: "qo_" + c.RunID, Timestamp: r.Timestamp, Source: "run_local_agent", Status: claim.Verdict, Verified: true, Evidence: claim.Evidence}.insert(tx, p, "")
		return errors.Join(recordErr, err, trim(tx, p))
	})
}

// Execution is a route that was carried out, or could not be.
type Execution struct {
	Prompt string
	ID     string // the caller's own, if it gave one: a second with the same adds nothing
	Status string // PARTIAL for an answer that nothing has checked, FAIL or ABSTAINED
}

// Logged names an Execution.
type Logged struct {
	FeedbackID   string `json:"feedback_id"`
	OutcomeID    string `json:"outcome_id"`
	Deduplicated bool   `json:"outcome_deduplicated"`
}

// AddExecution keeps an unverified outcome.
func (l *Ledger) AddExecution(ctx context.Context, p Project, e Execution) (logged Logged, err error) {
	task := shortened(e.Prompt)
	o := outcome{ID: "qo_" + state.NewID(), Timestamp: seconds(time.Now()), Source: "auto_route", Status: e.Status, Features: task.features()}
	if e.ID != "" {
		o.ID = fmt.Sprintf("qo_%.8x", sha256.Sum256([]byte(e.ID+"\n"+e.Status+"\n"+task.fingerprint())))
	}
	err = l.db.Write(ctx, func(tx *sql.Tx) error {
		isNew, err := o.insert(tx, p, state.NewID()+state.NewID())
		logged = Logged{OutcomeID: o.ID, Deduplicated: !isNew}
		return errors.Join(err, tx.QueryRow(`SELECT feedback_id FROM qa_outcomes WHERE project = ? AND id = ?`, p, o.ID).Scan(&logged.FeedbackID), trim(tx, p))
	})
	return logged, err
}
