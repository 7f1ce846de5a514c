// Package job runs calls that may outlast their caller's patience, and keeps their outcomes.
package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// The states of a job. A paused one is running, and a cancelled one is an error.
const (
	Running = "running"
	Done    = "done"
	Failed  = "error"
)

// Snapshot is a job as a caller sees it.
type Snapshot struct {
	ID         string          `json:"id"`
	Kind       string          `json:"kind"` // the tool
	Status     string          `json:"status"`
	Progress   Progress        `json:"progress"`
	Result     json.RawMessage `json:"result,omitempty"` // a cancelled job may have one too
	Error      string          `json:"error,omitempty"`
	CreatedAt  int64           `json:"createdAt"`
	FinishedAt int64           `json:"finishedAt,omitempty"`
	Control    Control         `json:"control"`
}

// Progress is the latest that a job has said of itself.
type Progress struct {
	Message   string `json:"message,omitempty"`
	Step      int    `json:"step,omitempty"`
	MaxSteps  int    `json:"max_steps,omitempty"`
	Completed int64  `json:"completed,omitempty"` // bytes of a download
	Total     int64  `json:"total,omitempty"`
}

// Control is what an operator has asked of a job.
type Control struct {
	Paused    bool `json:"paused"`
	Cancelled bool `json:"cancelled"`
	Mailbox   int  `json:"mailbox"` // messages that its model is yet to see
}

// Job is one call that runs in this process. It is safe for concurrent use.
type Job struct {
	dir    string
	steers bool
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	now     Snapshot
	err     error
	kept    bool          // it is in the state
	lock    *flock.Flock  // held while it is kept and runs, so one with no lock has lost its server
	resumed chan struct{} // nil unless it is paused
	mail    []string
}

// Snapshot returns the job as it is now.
func (j *Job) Snapshot() Snapshot {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := j.now
	now.Control.Paused, now.Control.Mailbox = j.resumed != nil && now.Status == Running, len(j.mail)
	return now
}

// Done is closed once the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Outcome waits for what the job's work returns.
func (j *Job) Outcome() (json.RawMessage, error) {
	<-j.done
	return j.Snapshot().Result, j.err
}

// Cancel asks the work to stop, and to stage what it has.
func (j *Job) Cancel() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.now.Control.Cancelled = j.now.Control.Cancelled || j.now.Status == Running
	j.cancel()
}

// Report notes the work's progress.
func (j *Job) Report(p Progress) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.now.Progress = p
}

// Hold returns once the job is not paused.
func (j *Job) Hold(ctx context.Context) error {
	j.mu.Lock()
	resumed := j.resumed
	j.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Mail returns the messages that came since the last call.
func (j *Job) Mail() (messages []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	messages, j.mail = j.mail, nil
	return messages
}

const (
	maxMail      = 20
	maxMailBytes = 8000
)

func (j *Job) control(action, message string) error {
	if action == "cancel" {
		j.Cancel()
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case action != "pause" && action != "resume" && action != "inject":
		return errors.New("action must be pause, resume, cancel or inject")
	case !j.steers:
		return fmt.Errorf("a %s job has no steps to %s between; it can only be cancelled", j.now.Kind, action)
	case action == "pause" && j.resumed == nil:
		j.resumed = make(chan struct{})
	case action == "resume" && j.resumed != nil:
		close(j.resumed)
		j.resumed = nil
	case action != "inject":
	case strings.TrimSpace(message) == "" || len(message) > maxMailBytes:
		return fmt.Errorf("inject needs a message, of at most %d bytes", maxMailBytes)
	case len(j.mail) == maxMail:
		return fmt.Errorf("%d messages wait already; resume the job, or wait for its next step", maxMail)
	default:
		j.mail = append(j.mail, message)
	}
	return nil
}
