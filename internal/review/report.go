package review

import "understudy/internal/model"

// Report is the outcome of a review. All its text may come from the change, or from a model.
type Report struct {
	Status   string    `json:"status"`
	Base     string    `json:"base"` // the merge base
	Head     string    `json:"head"`
	Files    int       `json:"files"` // that changed
	Checks   []Checked `json:"checks"`
	Findings []Finding `json:"findings"`
	Dropped  int       `json:"dropped_findings"` // the model's, that quote no changed line
	Fixes    []Fix     `json:"fixes"`
	Unread   []Unread  `json:"unread"`
	Warnings []string  `json:"warnings"`

	Usage model.Usage `json:"usage,omitzero"` // of the reading; absent if no model read
}

// The states of a Report.
const (
	Clean       = "clean"
	HasFindings = "findings"
	CouldNotRun = "could_not_run"
)

// Checked is one command, run on the base and on the head.
type Checked struct {
	Command string `json:"command"`
	Status  string `json:"status"`
	Base    Run    `json:"base"`
	Head    Run    `json:"head"`
	New     int    `json:"new_failures"`
	Old     int    `json:"old_failures"`
	Output  string `json:"output,omitempty"` // the head's, shortened, if it failed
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
	Source   string `json:"source"`
	Severity string `json:"severity"` // error for a check's; warning or note for the model's
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Message  string `json:"message"`
	Quote    string `json:"quote,omitempty"` // the changed line, behind its + or -
	Check    string `json:"check,omitempty"`
	Test     string `json:"test,omitempty"`
}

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
