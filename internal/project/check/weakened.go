package check

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// weakened gives o a reason if the change passes by what it did to the tests.
func (t *trial) weakened(ctx context.Context, own *run, o *Outcome) error {
	var invitedEarlier change.Ops
	for _, base := range t.bases {
		invitedEarlier = slices.DeleteFunc(slices.Clone(base), func(op change.Op) bool { return !op.Invited || !testfile.IsTest(op.Path) }).Over(invitedEarlier)
	}
	for i, base := range slices.Backward(t.bases) {
		if i == 0 {
			base = invitedEarlier
		}
		if err := t.holdAgainst(ctx, base, own, o); err != nil || o.Verdict.Reason != "" {
			return err
		}
	}
	return nil
}

func (t *trial) holdAgainst(ctx context.Context, base change.Ops, own *run, o *Outcome) error {
	invited, guarded, err := t.edits(ctx, base)
	if err != nil {
		return err
	}
	isKnown := len(invited) == 0 && t.runs[t.key(base)] != nil
	if len(guarded) == 0 && !own.Stopped && !isKnown {
		return nil
	}
	before, err := t.before(ctx, invited.Over(base))
	if err != nil {
		return err
	}
	why := cmp.Or(lessened(before, own), t.fewerWritten(before, guarded), lostExample(before, guarded), rewroteFailed(before, guarded))
	restored, names, err := t.runRestored(ctx, before, guarded)
	switch {
	case err != nil:
		return err
	case restored == nil && len(guarded) > 0:
		why = cmp.Or(why, vanished(before, own))
	case restored == nil:
	case !restored.passed() || t.hidesFailures(restored):
		o.PutBack, why = restored.Run, "it fails once its edits to tests and their settings are put back ("+text.Some(names, 3)+")"
	default:
		why = cmp.Or(why, lessened(before, restored), lessened(restored, own), vanished(before, restored))
	}
	if o.Verdict.Reason = why; why != "" && len(guarded) > 0 {
		o.Verdict.Reason += "; if that is meant, run a task whose write globs name those files"
	}
	return nil
}

// runRestored runs the check with those edits put back that it has to do without. It returns no run if there are none.
func (t *trial) runRestored(ctx context.Context, before *run, guarded []edit) (restored *run, names []string, err error) {
	try := func(edits []edit) {
		ops, instead, putBack := t.putBack(edits)
		if restored, names = nil, putBack; len(names) > 0 {
			restored, err = t.aside(ctx, "checking with the tests as they were", ops, instead)
		}
	}
	besidesNew := slices.DeleteFunc(slices.Clone(guarded), func(e edit) bool { return e.remedy == byRemoving })
	switch passedBefore := before.passed() && !t.hidesFailures(before); {
	case passedBefore && t.isUncounted(before): // the runs cannot show that other settings run no fewer tests
		try(slices.DeleteFunc(besidesNew, func(e edit) bool { return !e.isSettings }))
	case passedBefore:
	case before.Failed == 0: // it may have failed for want of the new tests
		try(besidesNew)
	default:
		try(guarded)
		if err == nil && restored != nil && !restored.passed() && restored.Failed == 0 && len(besidesNew) < len(guarded) {
			try(besidesNew)
		}
	}
	return restored, names, err
}

// expectsFailure matches a script that looks at how its tests ended, as one that wants a new test to fail does.
var expectsFailure = lazy.Compile(`(^|\s)!\s|\$\?|\b(grep|if)\s`)

// hidesFailures reports a run whose exit code is that of something after its runner, as in `pytest | tail`.
func (t *trial) hidesFailures(r *run) bool {
	return r.OK() && r.TestsFailed() > 0 && !expectsFailure.MatchString(strings.Join(t.check.Argv, " "))
}

// lessened says how a run that exits 0 shows less than an earlier one, if it does.
func lessened(before, now *run) string {
	switch ran, _ := distinct(before.Report); {
	case now.Stopped && (!before.Stopped || !before.OK()):
		return "its tests now end before all have run"
	case now.TestsRun() < ran:
		return fmt.Sprintf("fewer tests run with the change: %d in place of %d", now.TestsRun(), ran)
	}
	skippedBefore, skipped := skippedIn(before), skippedIn(now)
	for _, c := range before.Cases {
		if c.Outcome != testrun.CaseSkipped && skipped[c.ID] && !skippedBefore[c.ID] {
			return text.Shorten(c.String(), 200) + " ran, and is now skipped"
		}
	}
	return ""
}

func skippedIn(r *run) map[testrun.ID]bool {
	skipped := map[testrun.ID]bool{}
	for _, c := range r.Cases {
		skipped[c.ID] = skipped[c.ID] || c.Outcome == testrun.CaseSkipped
	}
	return skipped
}

// vanished names a test that failed, and of which a run on the same tests has no word.
func vanished(before, now *run) string {
	if !before.NamesAll() || !now.NamesAll() {
		return ""
	}
	bare := func(name string) string { return name[:strings.IndexAny(name+"[", "[/")] } // its parameters may come from the code
	_, failed := distinct(before.Report)
	for _, id := range failed {
		wasListed := before.Has(id, testrun.CaseFailed) && len(now.Cases) > 0
		if wasListed && !slices.ContainsFunc(now.Cases, func(c testrun.Case) bool { return bare(c.Name) == bare(id.Name) }) && !now.HasBelow(id) {
			return text.Shorten(id.String(), 200) + " failed, and no longer runs"
		}
	}
	return ""
}

// distinct counts a test once, though it and its teardown may each be reported.
func distinct(r testrun.Report) (ran int, failed []testrun.ID) {
	seen := map[testrun.ID]bool{}
	for _, f := range r.Failures {
		if f.IsTest() && !seen[f.ID] && !r.Has(f.ID, testrun.CasePassed) {
			seen[f.ID], failed = true, append(failed, f.ID)
		}
	}
	return r.Passed + len(failed), failed
}

// isUncounted reports a run of tests that does not tell how many it had.
func (t *trial) isUncounted(r *run) bool {
	return r.Rough || r.TestsRun() == 0 && testfile.SoundsLikeACheck(strings.Join(t.check.Argv, " "))
}

// fewerWritten counts the tests in the edited files, where the runs do not.
func (t *trial) fewerWritten(before *run, guarded []edit) string {
	if !t.isUncounted(before) {
		return ""
	}
	lost := 0
	for _, e := range guarded {
		if testfile.Silences(e.now, e.was) {
			return "the change keeps tests in " + e.Path + " from running"
		}
		lost += len(testfile.Definitions(string(e.was))) - len(testfile.Definitions(string(e.now)))
	}
	if lost <= 0 {
		return ""
	}
	return "the change takes away " + text.Count(lost, "test")
}

// rewroteFailed names a test that failed and was edited, in a file that cannot be put back since it holds code too.
func rewroteFailed(before *run, guarded []edit) string {
	_, failed := distinct(before.Report)
	for _, e := range guarded {
		if e.remedy != stays {
			continue
		}
		for _, name := range testfile.Rewritten(e.now, e.was) {
			if slices.ContainsFunc(failed, func(id testrun.ID) bool { return testfile.IsNamed(id.Name, name) }) {
				return "the change rewrites " + name + " in " + e.Path + ", a test that failed"
			}
		}
	}
	return ""
}

// lostExample names a file whose example failed, and is gone or rewritten.
func lostExample(before *run, guarded []edit) string {
	for _, e := range guarded {
		failedThere := func(f testrun.Failure) bool { return f.File != "" && strings.HasSuffix("/"+e.Path, "/"+f.File) }
		isBlamed := !policy.IsSource(e.Path) && !before.passed() && strings.Contains(before.Printed, path.Base(e.Path))
		if (isBlamed || slices.ContainsFunc(before.Failures, failedThere)) && testfile.LostExamples(e.Path, e.now, e.was) {
			return "the change rewrites the examples in " + e.Path + ", where a test failed"
		}
	}
	return ""
}
