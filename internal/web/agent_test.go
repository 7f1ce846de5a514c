package web_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/ollama/ollama/api"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

func write(path, content string) modeltest.Turn {
	return modeltest.Call("stage_write", fmt.Sprintf(`{"path":%q,"content":%q}`, path, content))
}

func TestSlowTheListIsLiveAndATaskCanBeCancelled(t *testing.T) {
	b := newBed(t, Tree{"a": "old\n"})
	b.model(write("a", "half\n"), modeltest.Turn{Hang: true})
	page := b.open("/")
	page.see(".empty", "understudy run")
	page.judge("empty")

	said := b.cli("exec", "--", "sh", "-c", "echo new > b")
	page.see(".row", "1 file +1 −0")
	WantText(t, said, "Review it at "+eval[string](page, `document.querySelector("a.row").href`)+"\n")

	run := b.command("run", "Do "+hostile, "--strategy", "loop", "--model", "able")
	Check(t, run.Start())
	page.see(".task .steps", "stage_write a")
	page.see(".task", "step 2: waiting for the model")
	page.judge("list")
	page.click(".task button", "Cancel")
	WantError(t, run.Wait(), "exit status 1")
	page.miss(".task", "")
	page.see(".row:has(.badge.stale)", "Do "+hostile)
	page.see(".row", "able")

	WantError(t, b.command("verify", "last", "--", "false").Run(), "exit status 1")
	page.see(".row .badge", "failed")
	page.keys("j\r")
	page.click("#commit", "")
	page.see("dialog", "did not finish")
	page.click("dialog button", "Commit anyway")
	page.see("dialog", "it failed the check `false`")
	Equal(t, b.read("a"), "old\n")
	page.click("dialog button", "Commit anyway")
	page.see(".message", "Wrote 1 file")
	Equal(t, b.read("a"), "half\n")

	b.stop()
	Equal(t, strings.Contains(b.cli("exec", "--", "touch", "c"), "Review it"), false)
}

func TestSlowCommentsGoBackWithTheSameCheckAndLimits(t *testing.T) {
	b := newBed(t, Tree{"src/a": "a\n", "src/b": "b\n", "other": "o\n"})
	goOn := make(chan struct{})
	slowly := write("other", "out of bounds\n")
	slowly.Before = func() { <-goOn }
	models := b.model(
		write("src/a", "one\ntwo\nthree\n"), write("src/b", "B\n"), modeltest.Turn{Say: "Done " + hostile},
		slowly, write("src/a", "one\n2\n3\n"), modeltest.Turn{Say: "Now in digits."},
	)
	id := b.staged("run", "Count.", "--strategy", "loop", "--model", "able", "--max-steps", "7", "--write", "src/**", "--check", "grep -c . src/a")
	b.cli("verify", id, "--", "test", "-s", "src/b")
	page := b.open("/changes/" + id)

	page.click("a", "Transcript")
	page.see(".turn", "Done "+hostile)
	page.judge("transcript")
	page.do(chromedp.Evaluate[chromedp.Void]("history.back()"))

	page.click(in("src/a", `[data-side="new"][data-line="2"]`), "")
	page.keys("Use digits.")
	page.click(in("src/a", `[data-side="new"][data-line="3"]`), "", chromedp.ButtonModifiers(chromedp.ModifierShift))
	page.click(in("src/a", "header > input"), "")
	page.click("#commit", "")
	page.see(".message", "Wrote 1 file")
	page.reload()
	page.see(in("src/a", ".comment"), "lines 2-3")
	page.judge("comment")

	for _, name := range []string{"clipboard-read", "clipboard-write"} {
		allow := cdpbrowser.SetPermissionParams{Permission: &cdpbrowser.PermissionDescriptor{Name: name}, Setting: cdpbrowser.PermissionSettingGranted}
		_, err := chromedp.CallBrowser(page.ctx, cdpbrowser.SetPermission, allow)
		Check(t, err)
	}
	const comment = "src/a, lines 2-3:\n> two\n> three\nUse digits."
	page.click("button", "Copy as prompt")
	page.see(".message", "Copied")
	WantText(t, eval[string](page, "navigator.clipboard.readText()"), id, comment)

	page.click("button", "Send to the agent")
	page.see(".side .task", "waiting for the model")
	page.reload()
	page.see("button", "Sent, waiting")
	close(goOn)
	page.see(".toolbar", "What differs from the last round")
	page.see(in("src/a", ".removed"), "three")
	Equal(t, page.texts(".code.added"), []string{"2", "3"})
	Equal(t, page.texts("#checks .check > .line"), []string{"grep -c . src/apassed", "test -s src/bpassed"})
	page.see("h1", "Count.")
	page.judge("round")

	followUp := models.Requests()[3]
	Equal(t, followUp.Model, "able")
	WantText(t, modeltest.Prompt(followUp), comment)
	WantText(t, b.cli("--json", "log", "last"), `"max_steps":7`, `"follows":"`+id)

	page.click("a", "Show the whole change")
	page.click(".toolbar label", "0 of 1 file ticked")
	page.click("#commit", "")
	page.see(".spent", "1 change")
	WantTree(t, b.dir, Tree{"src/a": "one\n2\n3\n", "src/b": "B\n", "other": "o\n"})

	page.keys("3")
	page.see(".numbers tr", "able\t2\t100% of 2")
	Equal(t, len(page.texts(".plot :is(rect, circle)")), 2)
	page.judge("usage")
}

func TestSlowFailuresAndUnprovenLines(t *testing.T) {
	NeedPrograms(t, "/usr/bin/python3")
	const test = "import unittest, calc\n\nclass T(unittest.TestCase):\n    def test_sign(self):\n        self.assertEqual(calc.sign(5), 1)\n"
	b := newBed(t, Tree{"calc.py": "def sign(n):\n    return 0\n", "test_calc.py": test})
	wrong := b.stage(`sed -i s/0/2/ calc.py`)
	right := b.stage(`printf 'def sign(n):\n    if n < 0:\n        return -1\n    return 1\n' > calc.py`)
	WantError(t, b.command("verify", wrong, "--", "python3", "-m", "unittest").Run(), "exit status 1")
	b.cli("verify", right, "--", "python3", "-m", "unittest")

	page := b.open("/changes/" + wrong)
	page.see(".failures", "test_sign")
	page.see(".failures", "2 != 1")
	page.judge("failure")
	page.visit(b.origin + "/changes/" + right)
	page.click("button", "Measure the strength")
	page.see(".spots", "calc.py:3")
	page.see(in("calc.py", `tr:has(.unproven[data-line="3"])`), "return -1")
	page.miss(in("calc.py", `.unproven[data-line="4"]`), "")
	page.judge("strength")
}

func TestSlowASmallModelRevisesWithNoToolsAndAnEmptyRoundLosesNoComment(t *testing.T) {
	b := newBed(t, Tree{"calc.py": "def one():\n    return 0\n"})
	const same, revised = "```python\ndef one():\n    return 2\n```", "```python\ndef one():\n    return 1\n```"
	var reply atomic.Value
	reply.Store(same)
	models := modeltest.Answering(func(api.ChatRequest) modeltest.Turn { return modeltest.Turn{Say: reply.Load().(string)} })
	defer models.Close()
	models.Install("tiny")
	b.env = append(b.env, "OLLAMA_HOST="+models.URL)
	id := b.stage("sed -i s/0/2/ calc.py")
	page := b.open("/changes/" + id)
	page.click(`[data-side="new"][data-line="2"]`, "")
	page.keys("Return one.")
	page.click("button", "Send to the agent")
	page.see(".message", "Your comments are kept")
	Equal(t, page.texts(".comment textarea"), []string{"Return one."})
	Equal(t, strings.Count(b.cli("--json", "staged"), `"summary"`), 1)

	reply.Store(revised)
	page.click("button", "Send to the agent")
	page.see(".code.added", "return 1")
}

func TestSlowARoundHasNotPassedUntilEveryCheckOfTheLastHas(t *testing.T) {
	b := newBed(t, Tree{"a": "0\n"})
	b.model(write("a", "1\n"), modeltest.Turn{Say: "Done."}, write("a", "2\n"), modeltest.Turn{Say: "Done."})
	id := b.staged("run", "Count.", "--strategy", "loop", "--model", "able", "--check", "test -s a")
	b.cli("verify", id, "--", "sh", "-c", "grep 1 a || sleep 600")
	page := b.open("/changes/" + id)
	page.click(".side textarea", "")
	page.keys("Go on.")
	page.click("button", "Send to the agent")
	list := page.another(b.origin)
	list.see(".task", "sleep 600")
	list.click(`.task:has(li) button`, "Cancel")
	list.miss(".task", "")
	list.see(".row .badge", "failed")
	said, err := b.command("commit", "last").CombinedOutput()
	WantError(t, err, "exit status 1")
	WantText(t, string(said), "it has not run on this change")
	Equal(t, b.read("a"), "0\n")
}
