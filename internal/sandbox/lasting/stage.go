package lasting

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"
)

// Staged is all that a sandbox has written. It has no change if that is nothing.
type Staged struct {
	change.Receipt
	Warnings []string `json:"warnings,omitempty"`
}

// BriefStaged is a Staged with no list of files.
type BriefStaged struct {
	change.BriefReceipt
	Warnings []string `json:"warnings,omitempty"`
}

// Brief returns that.
func (s *Staged) Brief() BriefStaged { return BriefStaged{s.Briefly(), s.Warnings} }

// Stage ends no process. keep adds globs of files to stage, from now on, though git ignores them.
func (b *Box) Stage(ctx context.Context, keep []string) (*Staged, error) {
	defer b.use()()
	b.staging.Lock()
	if b.lifetime.Err() != nil {
		b.staging.Unlock()
		return nil, b.closedError()
	}
	defer b.staging.Unlock()
	if err := b.session.KeepMatching(ctx, keep); err != nil {
		return nil, err
	}
	return b.stage(ctx, "")
}

// stage returns the change that it did last, with its verdicts, if that is the same. The caller holds the lock.
func (b *Box) stage(ctx context.Context, unfinished string) (*Staged, error) {
	receipt, err := b.session.Stage(ctx, change.Origin{Source: b.Source, Summary: b.Summary, Unfinished: unfinished})
	if err != nil {
		return nil, err
	}
	staged := &Staged{receipt, slices.Concat(b.session.Unmatched(), howToFetch(b.session.RescueIn))}
	if same := b.sameAs(ctx, b.last, staged); same != nil {
		b.discard(ctx, staged)
		staged.Receipt = change.NewReceipt(ctx, same, receipt.LeftOut, b.session.Config.WriteMode)
	}
	b.discard(ctx, b.interim)
	b.last, b.interim = staged, nil
	if err := b.writeRecord(); err != nil {
		slog.Warn("a sandbox's record was not brought up to date", "sandbox", b.Name, "cause", err)
	}
	return staged, nil
}

// sameAs returns an earlier change as it is now, if it is still staged and does what a later one does.
func (b *Box) sameAs(ctx context.Context, earlier, later *Staged) *change.Change {
	if earlier == nil || earlier.Change == nil || later.Change == nil {
		return nil
	}
	sel, err := b.all.changes.Find(ctx, b.session.Scope, earlier.ChangeID)
	if err != nil || !slices.EqualFunc(sel.Ops, later.Change.Ops, func(a, b change.Op) bool { return a.Entry == b.Entry }) {
		return nil
	}
	return sel.Change
}

func (b *Box) discard(ctx context.Context, staged *Staged) {
	if staged != nil && staged.ChangeID != "" {
		_, _ = b.all.changes.Discard(context.WithoutCancel(ctx), b.session.Scope, staged.ChangeID) // the user may have
	}
}

// saveEvery is how much a crash can lose of what only the container has.
var saveEvery = time.Minute

// keepSaving saves the agent's home, and the work of a container that would leave no remains.
func (b *Box) keepSaving() {
	for b.home != nil || b.container.Remains() == "" {
		select {
		case <-b.lifetime.Done():
			return
		case <-time.After(saveEvery):
		}
		b.staging.Lock()
		if b.lifetime.Err() == nil { // a failure, as of a file that went while it was read, leaves the last save
			_ = b.saveHome(b.lifetime)
			b.stageInterim()
		}
		b.staging.Unlock()
	}
}

func (b *Box) stageInterim() {
	if b.container.Remains() != "" {
		return
	}
	b.session.Unpaused = true
	receipt, err := b.session.Stage(b.lifetime, change.Origin{Source: b.Source, Summary: b.Summary, Unfinished: "the sandbox was still open"})
	if b.session.Unpaused = false; err != nil {
		return
	}
	staged := &Staged{Receipt: receipt}
	if b.sameAs(b.lifetime, b.last, staged) != nil || b.sameAs(b.lifetime, b.interim, staged) != nil {
		b.discard(b.lifetime, staged)
		return
	}
	b.discard(b.lifetime, b.interim)
	b.interim = staged
}

// Closing says how a sandbox ends.
type Closing struct {
	Unfinished string
	Keep       []string // as for Stage
	// Ask, if set, is shown what git ignores of the work, and returns more for Keep.
	Ask func(ignored executor.LeftOut) []string
}

// ending is what came of a Close.
type ending struct {
	staged *Staged
	why    string
	err    error
}

// Close ends its processes, stages its work and removes it. Later calls return what the first did.
func (b *Box) Close(ctx context.Context, c Closing) (*Staged, error) {
	ctx = context.WithoutCancel(ctx)
	if len(c.Keep) > 0 && b.lifetime.Err() == nil { // a bad glob leaves it open
		b.staging.Lock()
		err := b.session.KeepMatching(ctx, c.Keep)
		if b.staging.Unlock(); err != nil {
			return nil, err
		}
	}
	b.closing.Do(func() {
		defer close(b.over)
		b.cancel()
		b.stopExpiry()
		staged, err := b.stageLast(ctx, c)
		if err != nil && b.container.Remains() != "" {
			err = fmt.Errorf("%w; the work is kept, and the next start of understudy stages it", err)
		} else if err != nil && b.interim != nil {
			err = fmt.Errorf("%w; the change %s has the work as it was a while ago", err, b.interim.ChangeID)
		}
		if failure := b.release(err != nil); failure != nil {
			slog.Warn("a sandbox was not fully removed", "cause", failure)
		}
		b.ending = ending{staged, c.Unfinished, err}
		b.all.forget(b)
	})
	return b.ending.staged, b.ending.err
}

func (b *Box) stageLast(ctx context.Context, c Closing) (*Staged, error) {
	b.staging.Lock()
	defer b.staging.Unlock()
	_ = b.container.EndAll(ctx) // if its guest is lost, so are they
	homeErr, before := b.saveHome(ctx), b.last
	staged, err := b.stage(ctx, c.Unfinished)
	if err != nil {
		return nil, err
	}
	if more := b.keepMore(ctx, staged, c); more != nil {
		if more.ChangeID != staged.ChangeID && (before == nil || before.ChangeID != staged.ChangeID) {
			b.discard(ctx, staged)
		}
		staged = more
	}
	if homeErr != nil {
		staged.Warnings = append(staged.Warnings, homeErr.Error())
	}
	return staged, nil
}

// keepMore stages again with the ignored files that a person wants, and returns nil if there are none.
func (b *Box) keepMore(ctx context.Context, staged *Staged, c Closing) *Staged {
	i := slices.IndexFunc(staged.LeftOut, func(l executor.LeftOut) bool { return l.Reason == executor.Ignored })
	for i >= 0 && c.Ask != nil {
		globs := c.Ask(staged.LeftOut[i])
		if len(globs) == 0 {
			break
		}
		var more *Staged
		err := b.session.KeepMatching(ctx, globs)
		if err == nil {
			err = b.session.WantMatches(ctx, globs)
		}
		if err == nil {
			more, err = b.stage(ctx, c.Unfinished)
		}
		if err == nil {
			return more
		}
		sandbox.Notify(ctx, err.Error())
	}
	return nil
}

// closeUnasked is Close where no one waits for the result.
func (b *Box) closeUnasked(why string) {
	if _, err := b.Close(b.lifetime, Closing{Unfinished: why}); err != nil {
		slog.Warn("a sandbox's work was not staged", "sandbox", b.Name, "cause", err)
	}
}

// epitaph returns a Box that can do nothing but closedError.
func (b *Box) epitaph() *Box {
	e := &Box{Listed: Listed{Name: b.Name}, client: b.client, over: b.over, ending: b.ending}
	if b.ending.staged != nil {
		e.ending.staged = &Staged{Receipt: change.Receipt{ChangeID: b.ending.staged.ChangeID}}
	}
	return e
}

// ErrClosed is in the error of a call on a sandbox that has been closed.
var ErrClosed = errors.New("closed")

// closedError waits until it has closed.
func (b *Box) closedError() error {
	<-b.over
	outcome := "it had written nothing"
	if e := b.ending; e.err != nil {
		outcome = e.err.Error()
	} else if e.staged.ChangeID != "" {
		outcome = "its work was staged as " + e.staged.ChangeID
	}
	if b.ending.why != "" {
		outcome = b.ending.why + ", and " + outcome
	}
	return fault.NotFound.Errorf("the sandbox %s is %w: %s", b.Name, ErrClosed, outcome).Then(advice.OpenSandbox)
}
