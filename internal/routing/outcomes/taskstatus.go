package outcomes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"understudy/internal/state"
	"understudy/internal/text/lazy"
)

// TaskStatus is an outcome as a task board may show it. It never lets the board close a task.
type TaskStatus struct {
	Schema        string   `json:"schema"`
	ID            string   `json:"id"`
	TaskRef       string   `json:"task_ref"`
	OutcomeID     *string  `json:"outcome_id"`
	Source        string   `json:"source"`
	State         string   `json:"state"`
	ReasonCode    string   `json:"reason_code"`
	NextAction    string   `json:"next_safe_action"`
	Quality       string   `json:"quality_status"`
	Verification  string   `json:"verification_state"`
	Verified      bool     `json:"verified"`
	Evidence      []string `json:"evidence_refs"`
	EvidenceCount int      `json:"evidence_count"`
	Privacy       struct {
		RawTask              bool `json:"raw_task"`
		TaskFingerprint      bool `json:"task_fingerprint"`
		ExecutionFingerprint bool `json:"execution_fingerprint"`
		EvidenceBody         bool `json:"evidence_body"`
	} `json:"privacy"`
	SuggestedState string `json:"suggested_task_state"`
	NeedsReview    bool   `json:"requires_human_review"`
	ShadowOnly     bool   `json:"shadow_only"`
	MayTransition  bool   `json:"task_transition_allowed"`
	Terminal       bool   `json:"terminal"`
	MayActivate    bool   `json:"activation_allowed"`
}

type meaning struct{ state, reason, next string }

var (
	unverified = meaning{"collecting", "unverified_observation", "Have the result checked."}
	meanings   = map[string]meaning{
		"NO_OUTCOME":        {"empty", "no_outcome", "Nothing has been run in this project."},
		"APPROVAL_REQUIRED": {"approval_required", "human_approval_required", "Ask a person before anything is done."},
		"ESCALATED":         {"escalated", "human_review_required", "Have a person look at it."},
		"ABSTAINED":         {"abstained", "route_abstained", "No model took the work, so do it yourself."},
	}
	verifiedMeanings = map[string]meaning{
		"PASS":        {"grounded", "verified_pass", "Have a person read the evidence, and close the task."},
		"PASS_ROBUST": {"grounded", "verified_pass", "Have a person read the evidence, and close the task."},
		"FAIL":        {"failing", "verified_failure", "Read the failure before you try again."},
		"UNCERTAIN":   {"uncertain", "verified_uncertainty", "Use a check that fails without the work."},
	}
	taskRef = lazy.Compile(`^\S{1,128}$`)
)

// TaskStatus describes one outcome of a project, or with no id the newest.
func (l *Ledger) TaskStatus(ctx context.Context, p Project, ref, id string) (*TaskStatus, error) {
	if !taskRef.MatchString(ref) {
		return nil, errors.New("task_ref must be a name of up to 128 characters with no spaces, such as board:task:76")
	}
	found, err := state.Rows(ctx, l.db, scanJSON[outcome], `SELECT outcome FROM qa_outcomes WHERE project = ? AND ? IN ('', id) ORDER BY recorded_at DESC LIMIT 1`, p, id)
	if err != nil {
		return nil, err
	} else if len(found) == 0 && id != "" {
		return nil, errors.New("this project has no outcome with that outcome_id; leave it out for the newest")
	}
	o := append(found, outcome{Status: "NO_OUTCOME"})[0]
	m := cmp.Or(meanings[o.Status], unverified)
	s := &TaskStatus{
		Schema: "botte.task-quality-status/v1", TaskRef: ref, Source: o.Source, Quality: o.Status, Verification: "unverified", Verified: o.Verified,
		Evidence: []string{}, SuggestedState: "review", NeedsReview: true, ShadowOnly: true,
	}
	if o.Verified {
		m, s.Verification, s.Evidence, s.EvidenceCount = cmp.Or(verifiedMeanings[o.Status], m), "verified", append(s.Evidence, o.Evidence...), len(o.Evidence)
	}
	if o.ID != "" {
		s.OutcomeID = &o.ID
	}
	s.ID, s.State, s.ReasonCode, s.NextAction = fmt.Sprintf("tqs_%.8x", sha256.Sum256([]byte(ref+"\n"+cmp.Or(o.ID, "empty")+"\n"+m.state))), m.state, m.reason, m.next
	return s, nil
}
