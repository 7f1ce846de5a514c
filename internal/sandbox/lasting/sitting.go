package lasting

import (
	"context"
	"errors"
	"fmt"
	"time"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/policy"
)

// Sitting is a sandbox that lasts as long as one command of a person's.
type Sitting struct {
	Opening
	Command sandbox.Command
	// Opened is called before the command, and Ended after it. Both must be set.
	Opened func(*Box)
	Ended  func()
	Ask    func(ignored executor.LeftOut) []string // as in Closing
}

// Sat is the result of a Sitting.
type Sat struct {
	sandbox.Ran
	Sandbox executor.Info `json:"sandbox,omitzero"`
	Staged
	Joined bool `json:"joined,omitempty"` // it ran in a sandbox that was open already, and so staged nothing
}

// Sit runs that to its end, and stages what was written once all who joined it have left.
func (s *Sandboxes) Sit(ctx context.Context, scope *policy.Scope, sitting Sitting) (*Sat, error) {
	b, err := s.Open(ctx, scope, sitting.Opening)
	if err != nil {
		return nil, err
	}
	sitting.Opened(b)
	ran, runErr := b.Run(ctx, sitting.Command)
	if sitting.Ended(); errors.Is(runErr, ErrClosed) && b.ending.why == "" {
		sandbox.Notify(ctx, "the sandbox was closed by `understudy sandboxes close`")
		runErr = nil
	}
	closing := Closing{Unfinished: whyUnfinished(ctx, ran, runErr)}
	if n := b.Visitors(); n > 0 && ctx.Err() == nil && b.lifetime.Err() == nil {
		sandbox.Notify(ctx, fmt.Sprintf("waiting for %s in %s; Ctrl-C ends that, and stages the work", text.Count(n, "other command"), b.Name))
		if b.AwaitVisitors(ctx); ctx.Err() != nil && closing.Unfinished == "" {
			closing.Unfinished = "cancelled"
		}
	}
	if ctx.Err() == nil && runErr == nil {
		closing.Ask = sitting.Ask
	}
	staged, err := b.Close(ctx, closing)
	b.seeOff()
	switch {
	case err != nil:
		return nil, errors.Join(runErr, err)
	case runErr != nil && !errors.Is(runErr, ErrClosed):
		return nil, &sandbox.Interrupted{Cause: sandbox.Cause(ctx, runErr), Receipt: staged.Receipt}
	case runErr != nil:
		return nil, &sandbox.Interrupted{Cause: errors.New(b.ending.why), Receipt: staged.Receipt}
	}
	return &Sat{Ran: ran, Sandbox: b.Info(), Staged: *staged}, nil
}

func whyUnfinished(ctx context.Context, ran sandbox.Ran, err error) string {
	switch {
	case err != nil:
		return sandbox.Cause(ctx, err).Error()
	case ran.Limit != "":
		return fmt.Sprintf("ended by the limit sandbox.%s", ran.Limit)
	case ran.Signaled:
		return fmt.Sprintf("ended by signal %d", ran.ExitCode-128)
	}
	return ""
}

// seeOff gives the visitors of a closed sandbox the time to hear of that, before its process ends.
func (b *Box) seeOff() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	b.AwaitVisitors(ctx)
}
