package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// maxRounds is how often one attempt may say that it is done. After that, a fresh one has the better chance.
const maxRounds = 3

// retryTemperature is the least for a model's further attempts, which would otherwise repeat its first.
const retryTemperature = 0.7

// attempt lets the model work until the check passes. Each round has a container of its
// own, on the change so far: a change is read, and checked, only once its container is dead.
func (r *run) attempt(ctx context.Context, n int, first *model.Reply) (*Result, error) {
	m, err := r.openModel(ctx, n, retryTemperature*float64(min(r.earlierTries(n), 1)))
	if err != nil {
		return nil, err
	}
	l := newLoop(r, m)
	l.pending = first
	result := &l.result
	var last checked
	if len(r.baseline) == len(r.task.Checks) {
		last = r.baseline
	}
	for round := 1; ; round++ {
		differs, err := r.round(ctx, l, round == 1)
		if err != nil && round == 1 {
			return nil, err
		} else if err != nil { // the last round's change stands
			result.Aborted = sandbox.Cause(ctx, err).Error()
			break
		}
		if len(r.task.Checks) == 0 || r.isProjectsCheck && !result.adds && !needsEdit(r.task.Text) && !r.suitsDirect() {
			last = nil
			break
		}
		if len(last) == 0 || differs {
			last = r.checkChange(ctx, result.Change, r.task.Checks)
		} else {
			r.record(ctx, result.Change, last)
		}
		if last.passed() || last.isHopeless() || result.Aborted != "" || round == maxRounds || round > 1 && !differs || l.step == l.maxSteps {
			break
		}
		l.talk.add(last.complaint(differs, l.limit/2))
	}
	if l.claimed && !result.adds && result.Aborted == "" {
		result.Aborted = "the answer describes an edit, but no file was changed"
	}
	if len(last) > 0 {
		r.report(result, last)
	}
	if !result.Succeeded() && len(last) > 0 {
		result.Tried = "The model took " + text.Count(l.step, "step") + " with tools."
	}
	result.Warnings = append(result.Warnings, l.workspace.hints...)
	slices.Sort(result.Warnings)
	result.Warnings, result.transcript = slices.Compact(result.Warnings), l.talk.all
	return result, nil
}

// round runs the loop in a container, stages the outcome, and reports whether that differs from what it began with.
func (r *run) round(ctx context.Context, l *loop, first bool) (differs bool, err error) {
	result, on := &l.result, l.result.Change
	if first {
		on = r.on
	}
	session, err := r.openSession(ctx, on)
	if err != nil {
		return false, err
	}
	defer session.End()
	session.Finishes = !first || r.history != nil
	if l.workspace.Session = session; first {
		if err := l.begin(ctx); err != nil {
			return false, err
		}
	}
	// The model may write from what it read in an earlier container.
	if session.Since = r.historyBegan; !first && r.history == nil {
		session.Since = l.began
	}
	if err := l.run(ctx); err != nil && len(result.Steps)+result.Usage.LLMCalls == 0 && ctx.Err() == nil {
		return false, err
	} else if err != nil {
		result.Aborted, result.TimedOut = sandbox.Cause(ctx, err).Error(), errors.Is(context.Cause(ctx), context.DeadlineExceeded)
	}
	receipt, err := session.Stage(ctx, change.Origin{Source: "run_local_agent", Summary: r.task.Text, Unfinished: result.Aborted, Invites: r.invites})
	if err != nil {
		return false, sandbox.NotStaged(err, result.FinalAnswer)
	}
	r.discard(ctx, result.Change)
	receipt.LeftOut = mergeLeftOut(result.LeftOut, receipt.LeftOut)
	result.Receipt, result.Sandbox, result.dir = receipt, session.Info(), session.Dir
	result.adds = digestOf(receipt.Change) != digestOf(r.on)
	result.Warnings = append(result.Warnings, session.Warnings()...)
	return digestOf(receipt.Change) != digestOf(on), nil
}

func digestOf(c *change.Change) string { return cmp.Or(c, &change.Change{}).Ops.Digest() }

// mergeLeftOut may count a path twice, if two containers wrote it.
func mergeLeftOut(all, more []executor.LeftOut) []executor.LeftOut {
	for _, one := range more {
		if i := slices.IndexFunc(all, func(l executor.LeftOut) bool { return l.Reason == one.Reason }); i < 0 {
			all = append(all, one)
		} else if !slices.Equal(all[i].Examples, one.Examples) {
			all[i].Count += one.Count
		}
	}
	return all
}
