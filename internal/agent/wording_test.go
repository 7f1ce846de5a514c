package agent

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestAnOrderIsFoundWhereverItStands(t *testing.T) {
	for task, want := range map[string][2]bool{ // may want an edit; needs one
		"In a.go, make Sum take negatives.":   {true, false},
		"Sum should take negatives.":          {true, false},
		"Get the tests to pass.":              {true, false},
		"- fix the sum":                       {true, true},
		"I want you to rename Sum.":           {true, true},
		"Can you fix the sum?":                {true, true},
		"Read a.go and then rewrite Sum.":     {true, true},
		"Can you say what Sum does?":          {false, false},
		"Explain how to fix the sum.":         {false, false},
		"What should Sum return for nothing?": {false, false},
		"Count the functions in a.go.":        {false, false},
	} {
		Equal(t, []any{task, [2]bool{mayWantEdit(task), needsEdit(task)}}, []any{task, want})
	}
}

func TestAnEditThatIsOnlyRecountedIsNotDone(t *testing.T) {
	for _, answer := range []string{"What I did:\n1. Opened a.\n2. Changed the sum.", "The changes were made in the file."} {
		r := newRig(t, "", tested, turn{Say: answer}, turn{Say: answer})
		WantText(t, r.run(Task{Text: "In a, make the sum right."}).Aborted, "no file was changed")
		r = newRig(t, "", tested, turn{Say: answer})
		Equal(t, r.run(Task{Text: "Summarize the log."}).Succeeded(), true)
	}
}

func TestTheProjectsFailingCheckHoldsAnOrderThatCameToNothing(t *testing.T) {
	const config = "projects: [{path: '$ROOT', check: [sh, tests/a.sh]}]"
	r := newRig(t, config, tested, turn{Say: "It is not wrong."}, turn{Say: "It is not wrong."})
	Equal(t, r.run(Task{Text: "In a, make the word right.", Strategy: Loop}).Succeeded(), false)
	r = newRig(t, config, tested, turn{Say: "One."})
	Equal(t, r.run(Task{Text: "Count the lines of a."}).Succeeded(), true)
}
