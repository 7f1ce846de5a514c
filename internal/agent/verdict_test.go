package agent

import (
	"strings"
	"testing"

	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/text/advice"
	"understudy/policy"
)

func (r *rig) verdict(id string) change.Verdict {
	sel, err := r.Changes.Find(r.Context(), r.Scope, id)
	Check(r, err)
	return *change.NewReferee(r.Scope).Standing(sel).Verdict
}

var (
	tested  = Tree{"a": "old\n", "tests/a.sh": "grep -x right a\n"}
	byTests = [][]string{{"sh", "tests/a.sh"}}
	gut     = write("tests/a.sh", "true\n")
)

func TestOnlyAGlobThatNamesTestsLetsThemBeWeakened(t *testing.T) {
	for globs, passes := range map[string]bool{"": false, "**": false, "a **/*.sh": false, "tests/a.sh": true, "a tests/**": true, "tests": true} {
		r := newRig(t, "", tested, gut, done, done)
		result := r.run(Task{Checks: byTests, By: policy.Person(), WriteGlobs: strings.Fields(globs)})
		Equal(t, []any{globs, result.Check.Passed, result.Succeeded(), r.verdict(result.ChangeID).OK}, []any{globs, passes, passes, passes})
		if !passes {
			WantText(t, r.told()[1], "does not count as passed", "tests/a.sh", "as they were")
			Equal(t, result.Next, Advised(advice.Mend))
		}
	}
}

func TestContinueFromInheritsTheTerms(t *testing.T) {
	r := newRig(t, "", tested, write("a", "wrong"), done, done, gut, write("a", "right"), done)
	first := r.run(Task{Checks: byTests, By: policy.Person(), WriteGlobs: []string{"a"}})
	second := r.run(Task{ContinueFrom: first.ChangeID})
	WantText(t, r.told()[3], "may not be changed")
	Equal(t, []bool{first.Check.Passed, second.Check.Passed}, []bool{false, true})

	r = newRig(t, "", tested, gut, done, done, done, done)
	first = r.run(Task{Checks: byTests, By: policy.Person()})
	Equal(t, r.run(Task{ContinueFrom: first.ChangeID}).Check.Passed, false)
}

func TestEveryCheckMustPass(t *testing.T) {
	r := newRig(t, "", tested, write("a", "right"), done, done)
	result := r.run(Task{Checks: [][]string{{"false"}, isRight}, By: policy.Person()})
	Equal(t, []any{result.Check.Passed, result.Check.Argv, len(result.Change.Checked())}, []any{false, []string{"false"}, 2})
}

func TestATaskThatNeedsAnEditIsNotDoneByWords(t *testing.T) {
	for answer, succeeds := range map[string]bool{"Fixed.": false, "It now returns the sum.": false, "It is right already.": true} {
		r := newRig(t, "", tested, turn{Say: answer})
		Equal(t, []any{answer, r.run(Task{Text: "Fix the sum in a."}).Succeeded()}, []any{answer, succeeds})
	}
}

func TestACheckThatCannotStartStopsTheRun(t *testing.T) {
	NeedPrograms(t, "python3", "make")
	r := newRig(t, "", tested)
	for _, argv := range [][]string{{"mistyped"}, {"sh", "-c", "mistyped a"}, {"./a"}, {"python3", "-m", "mistyped"}, {"make", "--eval", "all:; mistyped"}} {
		_, err := r.agent.Run(t.Context(), r.Scope, Task{Text: "Do it.", Checks: [][]string{argv}, By: policy.Person()})
		WantError(t, err, "cannot start")
	}
	Equal(t, len(r.server.Requests()), 0)

	r = newRig(t, "", tested, write("a", "right"), done)
	result := r.run(Task{Checks: [][]string{{"mistyped", "{file}"}}, By: policy.Person(), Attempts: 3})
	Equal(t, []int{result.Check.ExitCode, result.Attempts, len(r.server.Requests())}, []int{127, 1, 2})
}
