package main

import (
	"testing"

	"understudy/internal/agent/eval"
	. "understudy/internal/dev/testkit"
)

func TestTheModelGetsEveryOtherAssertion(t *testing.T) {
	p := problem{Declaration: "def f(x):\n", Buggy: "    return 0\n", Function: "f", Test: `
def check(f):
    # A note
    assert True, "never fails"
    assert f(1) == 1
    assert f(
        2
    ) == 2
    x = 3
    assert f(x) == 3

check(f)`}
	suite := Dir(t)
	Check(t, p.write(suite+"/a"))
	Equal(t, ReadTree(t, suite+"/a/project")["test_solution.py"], imports+"\n\ndef test_f():\n    assert f(1) == 1\n    x = 3\n    assert f(x) == 3\n")
	tasks, err := eval.Suite(suite)
	Check(t, err)
	Equal(t, tasks[0].Text, "Fix bugs in f.")
}
