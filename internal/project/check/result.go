package check

import (
	"cmp"
	"fmt"
	"strings"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/strength"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// Result is the outcome of a check or, of several, that of the first that did not pass.
type Result struct {
	OK       bool   `json:"ok"`
	Reason   string `json:"reason,omitempty"` // why not, whatever the exit code
	Cause    string `json:"cause,omitempty"`  // the failed tests, or else the lines that tell of trouble
	ChangeID string `json:"change_id"`
	sandbox.Ran
	Rewrote  []string `json:"rewrote,omitempty"`
	Restored []string `json:"restored"` // always empty: nothing on the host is touched
	change.Standing
	strength.Measured
	Sandbox  executor.Info `json:"sandbox"`
	Note     string        `json:"note"`
	Warnings []string      `json:"warnings,omitempty"`

	Outcome *Outcome `json:"-"`
}

func (r *Result) take(o *Outcome) {
	v := o.Verdict
	r.Outcome, r.OK, r.Reason, r.Rewrote = o, v.OK, cmp.Or(v.Reason, v.StaleBecause), v.Rewrote
	r.Ran, r.Sandbox, r.Warnings = o.Ran, o.Sandbox, o.Warnings
}

// The most bytes of a stream that a result has whole.
const (
	passedBytes = 200
	failedBytes = 1000
)

// shorten gives a failure its cause, and leaves of a long stream only its last line and its id.
func (r *Result) shorten(box *sandbox.Sandbox) {
	telling := r.Outcome.Telling()
	if telling.OK() && telling.Failed == 0 {
		r.Ran = box.Abridge(r.Ran, passedBytes)
		return
	}
	if r.Ran = box.Abridge(r.Ran, failedBytes); telling.TestsFailed() > 0 || r.StdoutID+r.StderrID != "" {
		r.Cause = telling.Cause()
	}
}

func (r *Result) explain(words advice.Words, ops change.Ops) error {
	var notes []string
	if len(r.Rewrote) > 0 {
		notes = append(notes, "The check itself changed the files under rewrote, and those edits are not staged.")
	}
	if r.OK && r.Verdict != nil && !r.Verdict.OK {
		notes = append(notes, "This check passed, but the change has not: see verdict.")
	}
	r.Note = strings.Join(notes, " ")
	drifted, err := ops.Drifted()
	if len(drifted) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s of this change, such as %s, changed on the host since it was staged; a commit needs %s, which checks again",
			text.Count(len(drifted), "file"), drifted[0], words.Name("merge")))
	}
	return err
}

// Brief is a Result with nothing that is empty, that repeats, or that the caller knows.
type Brief struct {
	OK       bool   `json:"ok"`
	Reason   string `json:"reason,omitempty"`
	Cause    string `json:"cause,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Stdout   string `json:"stdout,omitempty"`
	Stderr   string `json:"stderr,omitempty"`
	StdoutID string `json:"stdout_id,omitempty"`
	StderrID string `json:"stderr_id,omitempty"`
	sandbox.Hindrances
	strength.Measured
	Rewrote  []string        `json:"rewrote,omitempty"`
	Verdict  *change.Verdict `json:"verdict,omitempty"` // that of another check, which has not passed
	Note     string          `json:"note,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// Brief returns that.
func (r *Result) Brief() Brief {
	b := Brief{
		OK: r.OK, Reason: r.Reason, Cause: r.Cause, ExitCode: r.ExitCode, StdoutID: r.StdoutID, StderrID: r.StderrID,
		Hindrances: r.Hindrances, Measured: r.Measured, Rewrote: r.Rewrote, Note: r.Note, Warnings: r.Warnings,
	}
	if r.Cause == "" {
		b.Stdout, b.Stderr = r.Stdout, r.Stderr
	}
	if r.OK && r.Verdict != nil && !r.Verdict.OK {
		b.Verdict = r.Verdict
	}
	return b
}
