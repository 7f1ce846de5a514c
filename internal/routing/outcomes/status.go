package outcomes

import (
	"context"
	"fmt"

	"understudy/internal/text"
)

// Status is how much a project's records can tell.
type Status struct {
	Schema        string         `json:"schema"`
	Mode          string         `json:"mode"`
	Readiness     string         `json:"readiness"`
	Recorded      int            `json:"recorded_outcomes"`
	Samples       int            `json:"verified_samples"`
	UniqueTasks   int            `json:"unique_tasks"`
	Quality       *float64       `json:"average_quality"`
	ByRoute       map[string]int `json:"by_route"`
	ByVerdict     map[string]int `json:"by_verdict"`
	ByVerifier    map[string]int `json:"by_verifier"`
	EvaluateAt    int            `json:"g2_min_verified"`
	Deduplication string         `json:"grounding_deduplication"`
	MayActivate   bool           `json:"activation_allowed"`
	RawTasks      bool           `json:"raw_task_storage"`
	Storage       string         `json:"storage"`
	NextAction    string         `json:"next_action"`
}

const evaluateAt = 2000

// Status counts a project's records.
func (l *Ledger) Status(ctx context.Context, p Project) (*Status, error) {
	records, err := l.records(ctx, p)
	if err != nil {
		return nil, err
	}
	kept, tasks := samples(records), map[string]bool{}
	s := &Status{
		Schema: "botte.quality-status/v1", Mode: "shadow", Recorded: len(records), Samples: len(kept), Quality: mean(kept, func(r Record) *float64 { return r.Score }),
		ByRoute: zeroes(routes), ByVerdict: zeroes(verdicts), ByVerifier: map[string]int{}, EvaluateAt: evaluateAt, Deduplication: "latest_per_task_route", Storage: l.db.Path("state.db"),
	}
	for _, r := range kept {
		s.ByRoute[r.Route]++
		s.ByVerdict[r.Verdict]++
		s.ByVerifier[r.verifier()]++
		tasks[r.Fingerprint] = true
	}
	switch s.UniqueTasks = len(tasks); {
	case s.Samples == 0:
		s.Readiness, s.NextAction = "empty", "Give run_local_agent a check, or call qa_record. qa_import takes over a .botte folder."
	case s.Samples < leastSamples:
		s.Readiness, s.NextAction = "collecting", fmt.Sprintf("Advice needs %s.", text.Count(leastSamples-s.Samples, "more verified outcome"))
	case s.Samples < evaluateAt:
		s.Readiness, s.NextAction = "shadow", "Ask qa_advise before you delegate."
	default:
		s.Readiness, s.NextAction = "evaluation_due", "There are enough records to test the advice against later outcomes."
	}
	return s, nil
}

func zeroes(keys []string) map[string]int {
	counts := map[string]int{}
	for _, key := range keys {
		counts[key] = 0
	}
	return counts
}
