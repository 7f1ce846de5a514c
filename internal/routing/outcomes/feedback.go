package outcomes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Feedback is a caller's word on which route an execution should have taken.
type Feedback struct {
	FeedbackID string `json:"feedback_id"`
	Route      string `json:"correct_route"`
	VerdictID  string `json:"verdict_id"`
	Verified   bool   `json:"verified"`
}

// AddFeedback labels an execution in the scope, once.
func (l *Ledger) AddFeedback(ctx context.Context, scope *policy.Scope, id, route string) (*Feedback, error) {
	if err := oneOf("correct_route", route, []string{"local", "cloud"}); err != nil {
		return nil, err
	}
	f := &Feedback{FeedbackID: id, Route: route, Verified: true}
	return f, l.db.Write(ctx, func(tx *sql.Tx) error {
		var project, earlier string
		err := tx.QueryRow(`SELECT project, id, correct_route FROM qa_outcomes WHERE feedback_id = ? AND feedback_id <> ''`, id).Scan(&project, &f.VerdictID, &earlier)
		switch {
		case errors.Is(err, sql.ErrNoRows) || err == nil && !scope.Contains(project):
			return fault.NotFound.Errorf("unknown feedback_id; auto_route returns one when it executes")
		case err != nil:
			return err
		case earlier != "":
			return fmt.Errorf("that execution already has the label %s, and takes only one", earlier)
		}
		_, err = tx.Exec(`UPDATE qa_outcomes SET correct_route = ? WHERE feedback_id = ?`, route, id)
		return err
	})
}

const feedbackSimilarity = 0.5

// Labels counts the feedback on prompts much like this one, by the route that it named.
func (l *Ledger) Labels(ctx context.Context, p Project, prompt string) (local, cloud int, err error) {
	asked := shortened(prompt).features()
	count := func(route string) (n int) {
		labelled, failed := state.Rows(ctx, l.db, scanJSON[outcome], `SELECT outcome FROM qa_outcomes WHERE project = ? AND correct_route = ?`, p, route)
		for _, o := range labelled {
			if asked.similarity(o.Features) >= feedbackSimilarity {
				n++
			}
		}
		err = errors.Join(err, failed)
		return n
	}
	local, cloud = count("local"), count("cloud")
	return local, cloud, err
}
