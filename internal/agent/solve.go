package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/sandbox"
)

// solving is the attempts of one run.
type solving struct {
	*run
	best     *Result
	cost     Result
	made     int
	warnings []string
}

// solve makes fresh attempts until one will do, and keeps the best.
func (r *run) solve(ctx context.Context) (*Result, error) {
	ctx, r.clock = startClock(ctx, cmp.Or(r.task.Timeout, r.cfg.Limits.AgentTimeout).Duration())
	defer r.clock.stop()
	first, last, err := r.checkModels(ctx) // before a check that may take minutes
	if err == nil {
		r.baseline, err = r.checkBaseline(ctx)
	}
	s := &solving{run: r}
	if err == nil {
		err = s.byStrategy(ctx, first, last)
	}
	if s.best == nil {
		return nil, sandbox.Cause(ctx, err)
	} else if err != nil {
		s.warnOf(sandbox.Cause(ctx, err))
	}
	s.best.Warnings = append(s.best.Warnings, s.warnings...)
	s.cost.Usage.Provider, s.cost.Usage.Model = s.best.Usage.Provider, s.best.Usage.Model
	if s.best.Usage, s.best.DelegatedBytes = s.cost.Usage, s.cost.DelegatedBytes; r.attempts() > 1 || s.made > 1 {
		s.best.Attempts = s.made
	}
	return s.best, nil
}

func (s *solving) warnOf(err error) {
	s.warnings = append(s.warnings, fmt.Sprintf("attempt %d could not run: %v", s.made+1, err))
}

// passesOn counts an attempt that could not run, if another model is to follow.
func (s *solving) passesOn(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil || s.made >= len(s.escalation()) {
		return false
	}
	s.warnOf(err)
	s.made++
	return true
}

func (s *solving) goesOn(ctx context.Context) bool {
	return s.best == nil || !s.best.willDo() && !s.best.hopeless && ctx.Err() == nil
}

func (s *solving) byStrategy(ctx context.Context, first, last model.Info) error {
	strategy, past := cmp.Or(s.task.Strategy, Auto), s.log.recordOf(ctx, first)
	isSmallOnesRevision := s.task.Revises && past.isSmall && len(s.task.AllowedTools) == 0
	if strategy == Loop || strategy == Auto && (!s.suitsDirect() && !isSmallOnesRevision || past.prefersLoop()) {
		defer s.noteTrial(first, Loop)
		return s.byLoop(ctx, s.attempts(), nil)
	}
	search, err := s.newSearch(ctx, first)
	if errors.Is(err, ErrNoLead) && strategy == Auto {
		return s.byLoop(ctx, s.attempts(), nil)
	} else if err != nil {
		return err
	}
	err = s.bySearch(ctx, search)
	switch {
	case err != nil && (strategy == Direct || !errors.Is(err, model.ErrContextFull)):
		return err
	case err != nil, search.calledTools != nil:
		return s.byLoop(ctx, s.attempts(), search.calledTools)
	}
	s.noteTrial(first, Direct)
	if strategy == Auto && s.goesOn(ctx) && (s.log.recordOf(ctx, last).loopMayHelp() || search.tally.replies == search.tally.unusable) {
		trial, tried := s.best.Trial, s.best.Tried
		s.tell("going on with tools")
		err = s.byLoop(ctx, s.made+1, nil)
		if s.best.Trial = trial; !s.best.willDo() {
			s.best.Tried = tried + " Then it tried with tools."
		}
	}
	return err
}

// noteTrial marks a run that says something of how the model does with a strategy.
func (s *solving) noteTrial(m model.Info, strategy Strategy) {
	if s.best != nil && s.suitsDirect() && !s.best.hopeless && len(s.escalation()) == 0 {
		s.best.Trial = &Trial{Provider: m.Provider, Model: m.Name, Strategy: strategy, Solved: s.best.willDo()}
	}
}

// byLoop goes on up to an attempt. Its first starts from a reply that the model has made, if that is set.
func (s *solving) byLoop(ctx context.Context, last int, first *model.Reply) error {
	for s.made < last && s.goesOn(ctx) {
		result, err := s.attempt(ctx, s.begin(), first)
		if first = nil; s.passesOn(ctx, err) {
			continue
		} else if err != nil {
			return err
		}
		s.made++
		s.cost.addCost(result)
		s.keep(ctx, result)
	}
	return nil
}

func (s *solving) bySearch(ctx context.Context, search *search) (err error) {
	defer func() {
		search.end()
		s.cost.addCost(&search.cost)
		if s.best == nil {
			return
		}
		if failure := search.report(ctx, s.best); failure != nil { // it would lack the change that it was made on
			s.best, err = nil, failure
		}
	}()
	for s.made < s.attempts() && s.goesOn(ctx) {
		err := search.attempt(ctx, s.begin(), func(result *Result) { s.keep(ctx, result) })
		if s.passesOn(ctx, err) {
			continue
		} else if err != nil || search.calledTools != nil {
			return err
		}
		s.made++
	}
	return nil
}

// begin returns the number of the next attempt.
func (s *solving) begin() int {
	if s.made > 0 {
		s.tell("attempt %d", s.made+1)
	}
	return s.made + 1
}

// keep takes a result if it is better than the best, and drops the other's change.
func (s *solving) keep(ctx context.Context, result *Result) {
	if s.best == nil || slices.Compare(result.rank(), s.best.rank()) > 0 {
		s.best, result = result, s.best
	}
	if result != nil {
		s.discard(ctx, result.Change)
	}
}

// discard drops a change that a better one has replaced. If that fails, it stays staged.
func (r *run) discard(ctx context.Context, c *change.Change) {
	if c != nil && c != r.on {
		_, _ = r.changes.Discard(context.WithoutCancel(ctx), r.scope, c.ID)
	}
}
