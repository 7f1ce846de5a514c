package testrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"understudy/internal/state"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

const folder = "testruns"

// saved is what is kept of a run, as JSON.
type saved struct {
	Dir       string    `json:"dir"`
	Workspace string    `json:"workspace"`
	Status    string    `json:"status"`
	Failures  []Failure `json:"failures"`
}

func (t *Tester) save(id string, run saved) error {
	temp, err := t.db.WriteTemp(folder, func(f *os.File) error { return json.NewEncoder(f).Encode(run) })
	if err != nil {
		return fmt.Errorf("keep the run: %w", err)
	}
	return os.Rename(temp, t.db.Path(folder, id))
}

// Collect deletes old runs.
func (t *Tester) Collect(_ context.Context, before state.Cutoff) error {
	return t.db.RemoveOlder(folder, before.Work, nil)
}

// Summary is the failures of a run.
type Summary struct {
	RunID     string    `json:"run_id"`
	Workspace string    `json:"workspace"`
	Status    string    `json:"status"`
	Total     int       `json:"total_failures"`
	Truncated bool      `json:"truncated"`
	Failures  []Failure `json:"failures"`
	Groups    []Group   `json:"groups"`
}

var runID = lazy.Compile(`^run_[0-9a-f]{16}$`)

const maxGroups = 20

// Summarize returns a run's groups, and its first failures.
func (t *Tester) Summarize(scope *policy.Scope, id string, maxFailures int) (*Summary, error) {
	if maxFailures < 0 {
		return nil, errors.New("max_failures must be more than 0")
	}
	var run saved
	if runID.MatchString(id) {
		if data, err := os.ReadFile(t.db.Path(folder, id)); err == nil {
			_ = json.Unmarshal(data, &run) // it then lies in no root
		}
	}
	if !scope.Contains(run.Dir) {
		return nil, fault.NotFound.Errorf("unknown run id %q: it has expired, or is not one; call run_tests, and give its run_id", text.Shorten(id, 40))
	}
	groups := Groups(run.Failures)
	s := &Summary{
		RunID: id, Workspace: run.Workspace, Status: run.Status, Total: len(run.Failures), Groups: groups[:min(len(groups), maxGroups)],
		Failures: append([]Failure{}, run.Failures[:min(len(run.Failures), cmp.Or(maxFailures, 8))]...),
	}
	s.Truncated = len(s.Failures) < s.Total || len(s.Groups) < len(groups)
	return s, nil
}
