package reviewbot

import (
	"context"
	"slices"

	"understudy/internal/project/testrun"
)

const (
	// reruns is how often a check that newly fails is run again, on each side.
	reruns = 2
	// wholeCheck stands among the flaky tests for a failure that names none.
	wholeCheck = "(the check as a whole)"
)

// confirm keeps those new failures that come on each run of the version, and on no run of the base.
func (v *run) confirm(ctx context.Context, command Command, w worsening, first pair, on version) (_ worsening, err error) {
	for n := 0; n < reruns && w.mayBeChance(first.other); n++ {
		var again pair
		if again.other, err = v.runCheck(ctx, command, on); err != nil {
			return w, err
		}
		if again.other.OK() || !again.other.Stopped && !again.other.TimedOut {
			w.keep(v.worsening(first.base, again.other))
		}
		if !w.mayBeChance(first.other) {
			break
		}
		if again.base, err = v.runCheck(ctx, command, v.subject.baseVersion()); err != nil {
			return w, err
		}
		w.keep(v.worsening(again.base, first.other))
	}
	return w, nil
}

// mayBeChance is false of what a compiler or a linter says, and of a timeout, which would take too long to repeat.
func (w *worsening) mayBeChance(shownBy side) bool {
	return !shownBy.TimedOut && (slices.ContainsFunc(w.failures, testrun.Failure.IsTest) || w.how != "" && len(w.failures) == 0)
}

// keep drops what another pair of runs does not show.
func (w *worsening) keep(again worsening) {
	counts := map[testrun.ID]int{}
	for _, f := range again.failures {
		counts[f.ID]++
	}
	named := len(w.failures)
	w.failures = slices.DeleteFunc(w.failures, func(f testrun.Failure) bool {
		if counts[f.ID]--; !f.IsTest() || counts[f.ID] >= 0 {
			return false
		}
		w.flaky = append(w.flaky, f.Test)
		return true
	})
	switch {
	case named > 0 && len(w.failures) == 0 && (again.how == "" || len(again.failures) > 0):
		w.how = ""
	case named == 0 && again.how == "":
		w.how, w.flaky = "", append(w.flaky, wholeCheck)
	}
}
