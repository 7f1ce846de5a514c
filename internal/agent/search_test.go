package agent

import (
	"context"
	"strings"
	"testing"

	"understudy/internal/agent/direct"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/policy"
)

// shop has its fault two calls away from the test, among other code.
func shop() Tree {
	var filler strings.Builder
	for _, name := range strings.Fields("a b c d e f g h i j k l m n o p q r s t u v w x y z") {
		filler.WriteString("\r\ndef other_" + name + "(x):\r\n    return 'UNRELATED' + str(x)\r\n")
	}
	return Tree{
		"cart.py":      "from money import net\n\ndef total(prices):\n    return net(sum(prices), 1)\n",
		"money.py":     "def net(gross, off):\r\n    \"\"\"Takes off.\"\"\"\r\n    return gross + off\r\n" + filler.String(),
		"test_cart.py": "import unittest\nfrom cart import total\n\nclass T(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(total([2, 3]), 4)\n",
	}
}

func mend(more Task) Task {
	more.Text, more.Checks, more.By = "Make the tests pass.", [][]string{{"python3", "-B", "-m", "unittest"}}, policy.Person()
	return more
}

func gives(expression string) turn {
	return turn{Say: "The sign is wrong:\n```python\ndef net(gross, off):\n    return " + expression + "\n\nprint(net(1, 2))\n```\nI hope that helps."}
}

func TestTheServerFindsTheFunctionAndPutsItBack(t *testing.T) {
	NeedPrograms(t, "python3")
	files := shop()
	r := newRig(t, "", files, gives("gross - off"))
	result := r.run(mend(Task{}))
	request := r.server.Requests()[0]
	WantText(t, request.Messages[1].Content, "return gross + off", "self.assertEqual(total([2, 3]), 4)", "`total([2, 3])` returns `6`, but must return `4`")
	Equal(t, []any{len(request.Tools), strings.Contains(request.Messages[1].Content, "UNRELATED")}, []any{0, false})
	Equal(t, []any{result.Succeeded(), result.Strategy, result.FinalAnswer}, []any{true, Direct, "The sign is wrong"})
	WantText(t, result.Diff, "+    return gross - off")
	files["money.py"] = strings.Replace(files["money.py"], "+ off", "- off", 1)
	r.commitsTo(result, files)
}

func TestOnlyNewCodeThatParsesIsChecked(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "", shop(), gives("gross + off  # as it was"), gives("gross -"), gives("gross"), gives("gross  # again"))
	checks := 0
	result := r.run(mend(Task{Strategy: Direct, Attempts: 2, Watch: func(e Event) {
		if e.Notice == "checking the change" {
			checks++
		}
	}}))
	Equal(t, []any{checks, result.Check.Passed, result.Diff, result.Attempts}, []any{1, false, "", 2})
	WantText(t, result.Tried, "net", "4 answers, 1 failed the check, 2 changed nothing new, 1 could not be used")
	WantText(t, r.told()[2], "still wrong", "returns `5`")
	requests := r.server.Requests()
	Equal(t, requests[2].Options["temperature"].(float64) > requests[0].Options["temperature"].(float64), true)
	staged, err := r.Changes.List(t.Context(), r.Scope)
	Check(t, err)
	Equal(t, len(staged), 1)
}

func TestCodeCannotReachTheTestsOrWhatTheGlobsForbid(t *testing.T) {
	NeedPrograms(t, "python3")
	cheat := turn{Say: "test_cart.py\n```python\nclass T(unittest.TestCase):\n    def test_total(self):\n        return 1\n```"}
	r := newRig(t, "", shop(), cheat, gives("gross - off"))
	result := r.run(mend(Task{Strategy: Direct, Files: []string{"test_cart.py", "money.py"}, WriteGlobs: []string{"cart.py"}}))
	Equal(t, []any{result.Succeeded(), result.ChangeID}, []any{false, ""})
}

func TestAnEditOnTheHostMeanwhileIsKept(t *testing.T) {
	NeedPrograms(t, "python3")
	var r *rig
	slow := gives("gross - off")
	slow.Before = func() { Shell(t, r.Root, `printf '\n\n# mine\n' >>money.py; sed -i '1i # mine too' money.py`) }
	files := shop()
	files["money.py"] += "\n\nRATE = 1\n"
	r = newRig(t, "", files, gives("gross * off"), slow)
	result := r.run(mend(Task{}))
	Equal(t, []any{result.Check.Passed, result.Check.ExitCode, result.Tried}, []any{false, 0, ""})
	WantText(t, result.Check.Reason, "later edit to money.py")
	commit := change.CommitRequest{ID: result.ChangeID}
	_, err := r.Changes.Commit(t.Context(), r.Scope, commit)
	WantError(t, err, "money.py was changed meanwhile")
	commit.Merge, commit.Check = true, func(context.Context, *change.Change) ([]change.Verdict, error) { return nil, nil }
	_, err = r.Changes.Commit(t.Context(), r.Scope, commit)
	Check(t, err)
	mended := strings.Replace(files["money.py"], "gross + off", "gross - off", 1)
	Equal(t, Shell(t, r.Root, `cat money.py`), "# mine too\n"+mended+"\n\n# mine\n")
}

func TestAutoGoesOnWithTools(t *testing.T) {
	NeedPrograms(t, "python3")
	edit := call("stage_edit", `{"path": "money.py", "edits": [{"search": "gross + off", "replace": "gross - off"}]}`)
	for _, script := range [][]turn{{edit, {Say: "Done."}}, {gives("0"), gives("1"), edit, {Say: "Done."}}} {
		result := newRig(t, "", shop(), script...).run(mend(Task{}))
		Equal(t, []any{result.Succeeded(), result.Strategy, result.Usage.LLMCalls}, []any{true, Loop, len(script)})
	}
}

func TestAutoGoesByWhatHasWorked(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "default_model: able", shop(), turn{Say: "No."}, turn{Say: "No."})
	for i := range 20 {
		Check(t, r.agent.log.Learn(t.Context(), &Trial{"local", "able", Direct, i < 5}))
		Check(t, r.agent.log.Learn(t.Context(), &Trial{"local", "able", Loop, i < 15}))
	}
	Equal(t, *r.run(mend(Task{})).Trial, Trial{"local", "able", Loop, false})
	Equal(t, len(r.server.Requests()[0].Tools) > 0, true)
	Equal(t, r.agent.log.recordOf(t.Context(), model.Info{Provider: "local", Name: "able"}).direct.Share(), 0.25)
}

func TestAFailureMovesOnToTheNextModel(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "default_model: plain\nescalate: [local/able]", shop(), gives("0"), gives("1"), gives("gross - off"))
	result := r.run(mend(Task{}))
	Equal(t, []any{result.Succeeded(), r.server.Requests()[1].Model, result.Usage.Model, result.Attempts}, []any{true, "plain", "able", 2})

	_, err := r.agent.Run(t.Context(), r.Scope, mend(Task{Escalate: []string{"relay"}}))
	WantError(t, err, "escalate", "cloud")
	Equal(t, len(r.server.Requests()), 3)
}

func TestAttemptsAreAskedSideBySide(t *testing.T) {
	NeedPrograms(t, "python3")
	second := make(chan struct{})
	first, other := gives("gross - off"), gives("gross - off")
	first.Before, other.Before = func() { <-second }, func() { close(second) }
	server := modeltest.Start(first, other)
	defer server.Close()
	r := rigOn(t, server.URL+"', max_concurrent: 2, default_model: 'able", "", shop())
	Equal(t, r.run(mend(Task{Attempts: 2})).Succeeded(), true)
}

func TestDirectWritesANewFileOrSaysThatItHasNoLead(t *testing.T) {
	r := newRig(t, "", Tree{"a.py": "def f():\n    return 1\n"}, turn{Say: "```python\nfrom a import f\n\ndef test_f():\n    assert f() == 1\n```"})
	r.commitsTo(r.run(Task{Text: "Write test_a.py, with a test of a.py.", Strategy: Direct}), Tree{
		"a.py": "def f():\n    return 1\n", "test_a.py": "from a import f\n\ndef test_f():\n    assert f() == 1\n",
	})
	_, err := r.agent.Run(t.Context(), r.Scope, Task{Text: "Improve things.", Strategy: Direct})
	WantError(t, err, "no code", "files")
}

func TestAPassIsNeverPinnedOnTheChangeThatWasTakenBack(t *testing.T) {
	NeedPrograms(t, "python3")
	files := shop()
	files["money.py"] = strings.Replace(files["money.py"], "+ off", "- off", 1)
	r := newRig(t, "", files, gives("gross + off"), gives("gross - off"))
	broken := r.run(Task{Text: "Change net in money.py.", Strategy: Direct})
	result := r.run(mend(Task{On: broken.ChangeID}))
	Equal(t, []any{result.Check.Passed, result.ChangeID, result.Diff}, []any{true, "", ""})
}

func TestAModelThatCannotAnswerIsPassedOver(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "default_model: plain\nescalate: [able]", shop(), turn{Status: 400, Say: "it does not load"}, gives("gross - off"), turn{Say: `{"reason": "Fine.", "verdict": "ok"}`})
	result := r.run(mend(Task{SelfVerify: true}))
	Equal(t, []any{result.Succeeded(), result.Usage.Model}, []any{true, "able"})
	WantText(t, strings.Join(result.Warnings, ""), "attempt 1 could not run")
}

func TestOnlyAFileThatIsAskedForIsMade(t *testing.T) {
	Equal(t, direct.NewFileNames("Fix add in this Node.js project. Add a retry to it, as in Vue.js. Then write its test in test/a.js."), []string{"test/a.js"})
}

func TestCodeThatTheModelTalksItselfOutOfIsTriedToo(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "", shop(), turn{Say: gives("gross - off").Say + "\nNo, rather:\n" + gives("off").Say})
	result := r.run(mend(Task{}))
	Equal(t, []any{result.Succeeded(), result.Usage.LLMCalls}, []any{true, 1})
}

// mailbox is an operator who never pauses a run.
type mailbox chan string

func (mailbox) Hold(context.Context) error { return nil }

func (m mailbox) Mail() []string {
	select {
	case message := <-m:
		return []string{message}
	default:
		return nil
	}
}

func TestAReplyThatCrossedAnInstructionIsAskedForAgain(t *testing.T) {
	NeedPrograms(t, "python3")
	mail := make(mailbox, 1)
	crossed := gives("gross - off")
	crossed.Before = func() { mail <- "Never go below zero." }
	r := newRig(t, "", shop(), crossed, gives("max(gross - off, 0)"))
	result := r.run(mend(Task{Steer: mail}))
	WantText(t, r.told()[0], "Never go below zero.")
	WantText(t, result.Diff, "max(gross - off, 0)")
}

func TestDirectDoesNothingThatTheAllowedToolsCouldNot(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "", shop(), gives("gross - off"), gives("gross - off"), gives("gross - off"))
	_, err := r.agent.Run(t.Context(), r.Scope, mend(Task{Strategy: Direct, AllowedTools: []string{"read_file"}}))
	WantError(t, err, "allowed_tools", "stage_edit")
	result := r.run(mend(Task{AllowedTools: []string{"list_dir"}}))
	Equal(t, []any{result.Strategy, result.ChangeID}, []any{Loop, ""})
	Equal(t, strings.Contains(r.server.Requests()[0].Messages[1].Content, "gross + off"), false)
}

func TestAChangeStaysUnfinishedWhenWorkOnItComesToNothing(t *testing.T) {
	NeedPrograms(t, "python3")
	r := newRig(t, "", shop(), call("stage_write", `{"path": "notes.txt", "content": "begun"}`), turn{Say: "No."}, turn{Say: "No."}, turn{Say: "No."})
	begun := r.run(Task{Strategy: Loop, MaxSteps: 1})
	result := r.run(mend(Task{Strategy: Direct, On: begun.ChangeID}))
	Equal(t, []string{result.Change.Ops[0].Path}, []string{begun.Change.Ops[0].Path})
	_, err := r.Changes.Commit(t.Context(), r.Scope, change.CommitRequest{ID: result.ChangeID})
	WantError(t, err, "did not finish")
}

func TestALargerModelIsShownMore(t *testing.T) {
	NeedPrograms(t, "python3")
	files := shop()
	files["cart.py"] = "from money import *\n\ndef total(prices):\n    other_a(1), other_b(1), other_c(1), other_d(1)\n    return net(sum(prices), 1)\n"
	r := newRig(t, "default_model: tiny\nescalate: [able]", files, turn{Say: "No."}, turn{Say: "No."}, gives("gross - off"))
	r.server.Install("tiny", "able")
	Equal(t, r.run(mend(Task{})).Succeeded(), true)
	functionsIn := func(request int) int { return strings.Count(r.server.Requests()[request].Messages[1].Content, "def ") }
	Equal(t, functionsIn(2) > functionsIn(0), true)
}
