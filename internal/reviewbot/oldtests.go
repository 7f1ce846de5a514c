package reviewbot

import (
	"context"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox/lockfile"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// inquiry asks what a change to the tests may hide.
type inquiry struct {
	*run
	*compared
	command    Command
	base, head side
	gone       []testrun.ID
	traces     traces

	newTests version
	reversed side // the run of newTests, once it is needed
}

// tryOldTests runs the base's tests on the head's code, if the change touches tests.
func (v *run) tryOldTests(ctx context.Context, command Command, c *compared, runs pair) error {
	q := &inquiry{run: v, compared: c, command: command, base: runs.base, head: runs.other}
	if c.how != "" || len(c.failures) > 0 {
		return nil
	}
	if !q.base.OK() && q.base.Passed == 0 {
		q.noteUntried()
		return nil
	}
	if q.base.NamesAll() && q.head.NamesAll() {
		q.gone = testrun.Gone(q.base.Report, q.head.Report)
	}
	for _, id := range q.gone {
		c.Gone = append(c.Gone, id.String())
	}
	oldTests, newTests := v.subject.crossed(len(q.gone) > 0 || q.head.TestsRun() < q.base.TestsRun())
	if len(oldTests.fromBase)+len(oldTests.mixed) == 0 {
		q.noteVanished()
		if len(q.gone) == 0 {
			return nil
		}
		oldTests, newTests = v.subject.crossedBy(isData) // their cases may be rows of a file
	}
	if len(oldTests.fromBase)+len(oldTests.mixed) == 0 {
		return nil
	}
	old, err := v.runCheck(ctx, command, oldTests)
	if err != nil {
		return err
	}
	found := v.worsening(q.base, old)
	found.failures = slices.DeleteFunc(found.failures, func(f testrun.Failure) bool { return f.Linted })
	if len(found.failures) == 0 && (found.how == "" || !old.NamesNothing()) {
		return nil
	}
	q.traces, q.newTests = v.subject.traces(), newTests
	return q.explain(ctx, found, old, oldTests)
}

func isData(name string) bool {
	return !policy.IsSource(name) && lockfile.Of(name) == nil && !testfile.HasExamples(name)
}

// noteVanished deals with the tests that no longer run, though no file of tests was changed.
// One may stand in the code, or take its parameters from there, and so have gone with a line of that.
func (q *inquiry) noteVanished() {
	if len(q.gone) == 0 {
		return
	}
	dropped, losesExamples := q.subject.traces().dropped, q.subject.losesExamples()
	var names []string
	for _, id := range q.gone {
		test, _, _ := strings.Cut(strings.ReplaceAll(id.Name, "/", "["), "[")
		hasSiblings := test != id.Name && slices.ContainsFunc(q.head.Cases, func(c testrun.Case) bool {
			return c.Group == id.Group && c.Outcome != testrun.CaseSkipped && strings.HasPrefix(c.Name, test)
		})
		words := word.FindAllString(id.Name, -1)
		wentWithALine := len(words) > 0 && dropped[words[len(words)-1]] > 0
		if !hasSiblings && !wentWithALine && !losesExamples {
			names = append(names, id.String())
		}
	}
	if len(names) > 0 {
		q.gap("`%s` no longer runs %s, though no test was changed", q.command.Text, text.Some(names, 5))
	}
}

// noteUntried deals with a base that ran no test, and so cannot show whether those that the change takes away had passed.
func (q *inquiry) noteUntried() {
	if q.base.TestsRun() > 0 || q.head.TestsRun() == 0 {
		return
	}
	left := q.subject.traces()
	taken := slices.DeleteFunc(left.weakened(), func(name string) bool { return left.lostItsSubject(name, "") })
	if slices.Sort(taken); len(taken) > 0 {
		q.gap("`%s`: the change takes away %s, and no test runs on the base to show whether that hides a failure", q.command.Text, text.Some(taken, 5))
	}
}

// explain sorts the failures of the base's tests into those that the change stands by, and those that it hides.
func (q *inquiry) explain(ctx context.Context, found worsening, old side, oldTests version) error {
	hidden := worsening{}
	for _, f := range found.failures {
		isRewritten, err := q.isRewritten(ctx, f)
		switch {
		case err != nil:
			return err
		case isRewritten:
			q.Changed = append(q.Changed, f.Test)
		case f.IsTest() && !q.traces.lostItsSubject(f.ID.Name, f.Message) && !q.head.Has(f.ID, testrun.CaseFailed):
			hidden.failures = append(hidden.failures, f)
		}
	}
	if old.Stopped || old.TimedOut || old.NamesNothing() || slices.ContainsFunc(found.failures, func(f testrun.Failure) bool { return f.NotRun }) {
		if err := q.explainUnrun(ctx, old); err != nil {
			return err
		}
	}
	if len(hidden.failures) == 0 {
		return nil
	}
	lasting, err := q.confirm(ctx, q.command, hidden, pair{q.base, old}, oldTests)
	q.removed, q.Flaky = lasting.failures, append(q.Flaky, lasting.flaky...)
	return err
}

func (q *inquiry) reverse(ctx context.Context) (_ side, err error) {
	if q.reversed.Observed == nil {
		q.reversed, err = q.runCheck(ctx, q.command, q.newTests)
	}
	return q.reversed, err
}

// isRewritten reports whether a test, or a new one on the same subject, now asks for what the base's code does not do.
func (q *inquiry) isRewritten(ctx context.Context, f testrun.Failure) (bool, error) {
	if !f.IsTest() || q.traces.isGutted(f.ID.Name) {
		return false, nil
	}
	heirs := []testrun.ID{f.ID}
	if !q.head.Has(f.ID, testrun.CasePassed) && q.head.NamesAll() {
		heirs = slices.DeleteFunc(testrun.Gone(q.head.Report, q.base.Report), func(id testrun.ID) bool { return !q.traces.mayReplace(id.Name, f.ID.Name) })
		for _, c := range q.head.Cases {
			if c.Name == f.ID.Name && c.Outcome == testrun.CasePassed && !q.base.Has(c.ID, testrun.CasePassed) {
				heirs = append(heirs, c.ID)
			}
		}
	}
	if len(heirs) == 0 {
		return false, nil
	}
	reversed, err := q.reverse(ctx)
	if err != nil {
		return false, err
	}
	didNotLoad := slices.ContainsFunc(reversed.Failures, func(f testrun.Failure) bool { return f.NotRun })
	return slices.ContainsFunc(heirs, func(id testrun.ID) bool {
		return reversed.Has(id, testrun.CaseFailed) || didNotLoad && !reversed.Has(id, testrun.CasePassed)
	}), nil
}

// explainUnrun deals with the base's tests that gave no outcome on the head's code.
func (q *inquiry) explainUnrun(ctx context.Context, old side) error {
	suspects := q.traces.weakened()
	for _, id := range q.gone {
		suspects = append(suspects, id.Name)
	}
	suspects = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(suspects))), func(name string) bool {
		hasOutcome := slices.ContainsFunc(old.Cases, func(c testrun.Case) bool { return testfile.IsNamed(c.Name, name) && c.Outcome != testrun.CaseSkipped })
		return hasOutcome || q.traces.lostItsSubject(name, "")
	})
	isOpaque := q.base.TestsRun() == 0
	if isOpaque && !q.traces.namesWhatIsGone(old.Printed) {
		reversed, err := q.reverse(ctx)
		if err != nil {
			return err
		}
		if reversed.OK() || len(suspects) > 0 {
			q.how, q.Output = "it passes only by what the change does to the tests; with the base's, it fails", output.Gist(old.Printed, 2000)
			return nil
		}
	}
	if len(suspects) > 0 {
		q.gap("`%s`: the change takes away %s, and the base's tests cannot run on the head's code to show why", q.command.Text, text.Some(suspects, 5))
	} else if len(q.gone) == 0 {
		q.Changed = append(q.Changed, wholeCheck)
	}
	return nil
}

var nameWord = lazy.Compile(`\p{Lu}+\p{Ll}*|\p{Ll}+`)

// topic returns the first word of a test's name that says anything.
func topic(name string) string {
	for _, word := range nameWord.FindAllString(name, -1) {
		if word = strings.ToLower(word); word != "test" && word != "tests" && word != "should" {
			return word
		}
	}
	return ""
}
