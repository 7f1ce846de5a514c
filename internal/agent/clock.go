package agent

import (
	"context"
	"fmt"
	"time"
)

// clock is a deadline that does not draw nearer while a run is paused.
type clock struct {
	timer  *time.Timer
	due    time.Time
	cancel context.CancelCauseFunc
}

// timeout is the cause with which a clock ends its context.
type timeout struct{ after time.Duration }

func (t timeout) Error() string {
	return fmt.Sprintf("timed out after %v; give a longer timeout", t.after)
}

func (timeout) Is(target error) bool { return target == context.DeadlineExceeded }

func startClock(ctx context.Context, limit time.Duration) (context.Context, *clock) {
	cause := timeout{after: limit}
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &clock{timer: time.AfterFunc(limit, func() { cancel(cause) }), due: time.Now().Add(limit), cancel: cancel}
}

func (c *clock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}

// aside runs wait with the clock stopped.
func (c *clock) aside(wait func() error) error {
	if left := time.Until(c.due); c.timer.Stop() {
		defer func() {
			c.due = time.Now().Add(left)
			c.timer.Reset(left)
		}()
	}
	return wait()
}

func (c *clock) hasRunOut() bool { return time.Now().After(c.due) }
