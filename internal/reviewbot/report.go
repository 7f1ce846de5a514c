package reviewbot

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/model"
	"understudy/internal/project/strength"
)

// Report is the outcome of a review. All its text may come from the change, or from a model.
type Report struct {
	Status      string    `json:"status"`
	ExitCode    int       `json:"exit_code"`
	Base        string    `json:"base"` // the merge base
	Head        string    `json:"head"`
	Uncommitted bool      `json:"uncommitted,omitempty"` // the work tree differs from Head, so the verdict is not that commit's
	Files       int       `json:"files"`                 // that changed
	Checks      []Checked `json:"checks"`
	Findings    []Finding `json:"findings"`
	Intended    []Finding `json:"intended"`    // differences that a test shows, and that the change plainly means
	Unconfirmed []Finding `json:"unconfirmed"` // the model's suspicions that no test bore out
	Gaps        []Gap     `json:"gaps"`
	Accepted    []Gap     `json:"accepted,omitempty"` // findings and gaps that do not count
	Dropped     int       `json:"dropped_findings"`   // the model's, that name no changed line
	Fixes       []Fix     `json:"fixes"`
	Unread      []Unread  `json:"unread"`
	Warnings    []string  `json:"warnings"`
	Network     []Online  `json:"network"`
	strength.Measured

	Usage model.Usage `json:"usage,omitzero"` // absent if no model read
}

// The states of a Report.
const (
	Clean       = "clean"
	HasFindings = "findings"
	CouldNotRun = "could_not_run"
)

func newReport() *Report {
	return &Report{
		Checks: []Checked{}, Findings: []Finding{}, Intended: []Finding{}, Unconfirmed: []Finding{}, Gaps: []Gap{},
		Fixes: []Fix{}, Unread: []Unread{}, Warnings: []string{}, Network: []Online{},
	}
}

// Failed returns the report of a review that ended in an error.
func Failed(head string, cause error) *Report {
	r := newReport()
	r.Head, r.Gaps = head, []Gap{{Message: cause.Error()}}
	r.settle(config.FailOn[0])
	return r
}

// Staged returns the ids of the changes that the review has staged.
func (r *Report) Staged() (ids []string) {
	for _, f := range r.Findings {
		if f.Proof != nil && f.Proof.ChangeID != "" {
			ids = append(ids, f.Proof.ChangeID)
		}
	}
	for _, fix := range r.Fixes {
		ids = append(ids, fix.ChangeID)
	}
	return ids
}

func (r *Report) settle(failOn string) {
	blocks := func(f Finding) bool { return failOn != "none" && (failOn != "check" || f.Source == FromCheck) }
	switch r.Status = Clean; {
	case slices.ContainsFunc(r.Findings, blocks), failOn == "any" && len(r.Unconfirmed) > 0:
		r.Status, r.ExitCode = HasFindings, 1
	case len(r.Gaps) > 0:
		r.Status, r.ExitCode = CouldNotRun, 2
	case len(r.Findings) > 0:
		r.Status = HasFindings
	}
}

// Gap is something that could not be checked.
type Gap struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

// idOf is long enough that a change cannot be made to match an id that was accepted.
func idOf(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// Checked is one command, run on the base and on the head.
type Checked struct {
	Command string `json:"command"`
	Status  string `json:"status"`
	Base    Run    `json:"base"`
	Head    Run    `json:"head"`
	New     int    `json:"new_failures"`
	Old     int    `json:"old_failures"`
	Output  string `json:"output,omitempty"` // the head's, shortened, if it failed

	Flaky   []string `json:"flaky,omitempty"`             // tests that failed in some runs only
	Changed []string `json:"changed_behaviour,omitempty"` // the base's tests that fail on the head, which has them expect something else
	Gone    []string `json:"gone,omitempty"`              // tests that passed on the base, and do not run on the head
}

// The states of a Checked, besides CouldNotRun.
const (
	Passes       = "passes"
	NowPasses    = "now_passes"
	NewlyFails   = "newly_fails"
	FailedBefore = "failed_before"
)

// Run is how a check ended on one side.
type Run struct {
	ExitCode   int   `json:"exit_code"`
	TimedOut   bool  `json:"timed_out"`
	DurationMs int64 `json:"duration_ms"`
}

// Finding is a new failure of a check, or a remark of the model's on a changed line.
type Finding struct {
	ID       string `json:"id,omitempty"` // the same for as long as that test fails, or that edit stands
	Source   string `json:"source"`
	Severity string `json:"severity"` // error for a check's; warning or note for the model's
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Message  string `json:"message"`
	Quote    string `json:"quote,omitempty"` // the changed line, behind its + or -
	Check    string `json:"check,omitempty"`
	Test     string `json:"test,omitempty"`
	Removed  bool   `json:"removed,omitempty"` // the change took the test away, or its assertions

	Proof *Proof `json:"proof,omitempty"` // of the model's, if it is reproduced or intended
	Why   string `json:"why,omitempty"`   // it is intended, or unconfirmed
}

// Proof is a test that passes on each run of the base, and fails on each of the head.
type Proof struct {
	Suspicion string `json:"suspicion"` // the model's own words, which may be wrong
	Path      string `json:"path"`
	Content   string `json:"content"`
	Output    string `json:"output"`              // the head's
	ChangeID  string `json:"change_id,omitempty"` // which adds it
}

// Online is an install or a check that may reach some hosts.
type Online struct {
	Command string   `json:"command"`
	Code    string   `json:"code"` // whose files it ran on
	Hosts   []string `json:"hosts"`
}

// The values of Online.Code.
const (
	OfBase = "base"
	OfHead = "head"
)

// The sources of a Finding.
const (
	FromCheck = "check"
	FromModel = "model"
)

// Fix is a patch with which a check passes.
type Fix struct {
	Check    string `json:"check"`
	ChangeID string `json:"change_id"`
	Patch    string `json:"patch"`
}

// Unread is a changed file that the model did not read.
type Unread struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}
