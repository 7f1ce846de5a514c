// Package outcomes remembers how routes have done on a project's tasks, and advises from that. It keeps no task's text.
package outcomes

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/internal/state"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/policy"
)

// Ledger is safe for concurrent use.
type Ledger struct{ db *state.DB }

// NewLedger returns the records in db.
func NewLedger(db *state.DB) *Ledger { return &Ledger{db} }

// Project is a folder whose records count together.
type Project string

// ProjectOf returns the repository that holds a folder of the scope, or with none that folder.
func ProjectOf(scope *policy.Scope, dir string) (Project, error) {
	dir, err := scope.Resolve(dir)
	if err != nil {
		return "", fmt.Errorf("project: %w", err)
	}
	if repo, ok := gitrepo.Find(dir); ok && scope.Contains(repo.Top) {
		dir = repo.Top
	}
	return Project(dir), nil
}

// Claim is what is said of how a route did.
type Claim struct {
	Route      string   `json:"route" jsonschema:"deterministic, local, cloud or human"`
	Verdict    string   `json:"verdict" jsonschema:"FAIL, UNCERTAIN, PASS or PASS_ROBUST"`
	VerifiedBy string   `json:"verified_by" jsonschema:"as tests:pytest. Before the colon: benchmark, ci, deterministic, harness, human, independent, pytest, replay, schema or tests"`
	Evidence   []string `json:"evidence_refs" jsonschema:"1 to 20 pointers, such as a CI run's id"`
	Score      *float64 `json:"quality_score,omitempty" jsonschema:"from 0 to 1, within the verdict's range"`
	Model      string   `json:"model,omitempty"`
	Harness    string   `json:"harness,omitempty"`
	DurationMs *float64 `json:"duration_ms,omitempty"`
	CostUSD    *float64 `json:"cost_usd,omitempty"`
	Tokens     *int     `json:"tokens,omitempty"`
}

// Record is a Claim about a task, as it is kept.
type Record struct {
	Schema string `json:"schema"`
	ID     string `json:"id"`
	Claim
	RecordedAt     string   `json:"recorded_at"`
	Timestamp      float64  `json:"timestamp"`
	Verified       bool     `json:"verified"`
	Fingerprint    string   `json:"task_fingerprint"`
	FeatureVersion string   `json:"feature_version"`
	Features       Features `json:"features"`
	Type           string   `json:"task_type"`
	Tags           []string `json:"tags"`
	Risk           string   `json:"risk"`
	RawTaskStored  bool     `json:"raw_task_stored"`
}

const (
	recordSchema = "botte.quality-trajectory/v1"
	// byServer verifies a check that the server ran itself. No caller and no file may claim it.
	byServer   = "server:check"
	maxRecords = 5000 // of one project, in each table
)

var (
	routes    = []string{"deterministic", "local", "cloud", "human"}
	verdicts  = []string{"FAIL", "UNCERTAIN", "PASS", "PASS_ROBUST"}
	verifiers = []string{"benchmark", "ci", "deterministic", "harness", "human", "independent", "pytest", "replay", "schema", "tests"}
	scores    = map[string]struct{ usual, least, most float64 }{
		"FAIL": {0, 0, 0.25}, "UNCERTAIN": {0.4, 0.25, 0.6}, "PASS": {0.8, 0.6, 0.95}, "PASS_ROBUST": {1, 0.8, 1},
	}
)

func (c Claim) verifier() string {
	family, _, _ := strings.Cut(folded(c.VerifiedBy), ":")
	return family
}

// checked takes any letter case, and fills in the score.
func (c Claim) checked() (Claim, error) {
	c.Route, c.Verdict, c.VerifiedBy = folded(text.Squeezed(c.Route)), strings.ReplaceAll(strings.ToUpper(text.Squeezed(c.Verdict)), "-", "_"), text.Squeezed(c.VerifiedBy)
	if err := cmp.Or(oneOf("route", c.Route, routes), oneOf("verdict", c.Verdict, verdicts), oneOf("the start of verified_by", c.verifier(), verifiers)); err != nil {
		return c, err
	}
	bounds, zero := scores[c.Verdict], new(0.0)
	switch c.Score = cmp.Or(c.Score, &bounds.usual); {
	case *c.Score < bounds.least || *c.Score > bounds.most:
		return c, fmt.Errorf("the quality_score of a %s must be from %g to %g", c.Verdict, bounds.least, bounds.most)
	case min(*cmp.Or(c.DurationMs, zero), *cmp.Or(c.CostUSD, zero)) < 0 || *cmp.Or(c.Tokens, new(0)) < 0:
		return c, errors.New("duration_ms, cost_usd and tokens must be 0 or more")
	case len(c.Evidence) > 20 || anyLonger(256, c.Evidence...) || anyLonger(128, c.VerifiedBy, c.Model, c.Harness):
		return c, errors.New("there may be 20 evidence_refs, of 256 characters; verified_by, model and harness may have 128")
	}
	return c, nil
}

// Add keeps a caller's claim.
func (l *Ledger) Add(ctx context.Context, p Project, task Task, claim Claim) (*Record, error) {
	task, taskErr := task.checked()
	claim, err := claim.checked()
	if err = cmp.Or(taskErr, err); err != nil {
		return nil, err
	}
	if len(claim.Evidence) == 0 || slices.ContainsFunc(claim.Evidence, func(ref string) bool { return text.Squeezed(ref) == "" }) {
		return nil, errors.New("evidence_refs must point at what shows the verdict, such as a test run")
	}
	r := newRecord(task, claim)
	return r, l.db.Write(ctx, func(tx *sql.Tx) error {
		_, err := r.insert(tx, p)
		return errors.Join(err, trim(tx, p))
	})
}

func newRecord(task Task, claim Claim) *Record {
	now := time.Now()
	return &Record{
		Schema: recordSchema, ID: "qa_" + state.NewID()[:12], Claim: claim, RecordedAt: now.UTC().Format(time.RFC3339Nano), Timestamp: seconds(now), Verified: true,
		Fingerprint: task.fingerprint(), FeatureVersion: featureVersion, Features: task.features(), Type: task.Type, Tags: task.Tags, Risk: task.Risk,
	}
}

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (r *Record) insert(tx *sql.Tx, p Project) (isNew bool, err error) {
	data, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	return added(tx.Exec(`INSERT OR IGNORE INTO qa_records VALUES (?, ?, ?, ?)`, p, r.ID, r.Timestamp, string(data)))
}

func added(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// trim drops a project's oldest rows.
func trim(tx *sql.Tx, p Project) (err error) {
	for _, table := range []string{"qa_records", "qa_outcomes"} {
		_, failed := tx.Exec(`DELETE FROM `+table+` WHERE rowid IN (SELECT rowid FROM `+table+` WHERE project = ? ORDER BY recorded_at DESC LIMIT -1 OFFSET ?)`, p, maxRecords)
		err = errors.Join(err, failed)
	}
	return err
}

func scanJSON[T any](rows *sql.Rows) (value T, err error) {
	var data []byte
	if err := rows.Scan(&data); err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

// records returns the newest first.
func (l *Ledger) records(ctx context.Context, p Project) ([]Record, error) {
	return state.Rows(ctx, l.db, scanJSON[Record], `SELECT record FROM qa_records WHERE project = ? ORDER BY recorded_at DESC, rowid DESC`, p)
}

// samples keeps one record of each task and route: the newest that the server saw, or else the newest.
func samples(records []Record) (kept []Record) {
	at := map[string]int{}
	for _, r := range records {
		if i, known := at[r.Fingerprint+r.Route]; !known {
			at[r.Fingerprint+r.Route], kept = len(kept), append(kept, r)
		} else if r.VerifiedBy == byServer && kept[i].VerifiedBy != byServer {
			kept[i] = r
		}
	}
	return kept
}
