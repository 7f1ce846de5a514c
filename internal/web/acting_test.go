package web_test

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"understudy/internal/dev/browser"
	. "understudy/internal/dev/testkit"
)

func edited(content string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(content)
}

func TestSlowTickCheckCommitAndUndo(t *testing.T) {
	b := newBed(t, Tree{"a": numbered(40), "b": "b\n", "c": "c\n"})
	id := b.stage(`sed -i 's/^line 5$/five/; s/^line 30$/thirty/' a; echo B > b; echo C > c`)
	page := b.open("/changes/" + id)

	page.click("aside input", "")
	page.keys("grpe five a\r")
	page.click("button", "Forget this check")
	page.see("#checks", "No check has run")
	page.click("aside input", "")
	page.keys("grep five a\r")
	page.see(".change-title .badge", "passed")
	page.click("#checks summary", "Output")
	page.see("#checks pre", "five")

	page.click(in("a", ".hunk-head label"), "Lines 2-8")
	page.click(in("c", "header > input"), "")
	page.see(".toolbar", "2 of 3 files ticked, 1 in part")
	page.click("button", "Check selection")
	page.see(".message", "Your selection did not pass")
	page.see("#checks", "It exited with code 1")
	page.judge("selection")
	page.click("button", "Check and commit")
	page.see("dialog", "it failed the check `grep five a`")
	page.click("dialog button", "Cancel")
	WantTree(t, b.dir, Tree{"a": numbered(40), "b": "b\n", "c": "c\n"})

	page.click(".tree a", "a")
	page.keys("jxjx")
	page.reload()
	page.see(in("a", ".hunk.unticked"), "thirty")
	page.miss(in("a", ".hunk.unticked"), "five")
	page.keys("r")
	page.see("#checks > div:first-of-type .badge", "passed")
	Tree{"new": ""}.Write(t, b.dir)
	page.see("#checks > div:first-of-type .badge", "stale")
	Check(t, os.Remove(b.dir+"/new"))
	page.click("button", "Check and commit")
	page.see(".message", "Wrote 2 files. The rest stays staged.")
	WantTree(t, b.dir, Tree{"a": edited(numbered(40), "line 5\n", "five\n"), "b": "B\n", "c": "c\n"})
	page.see(".toolbar", "0 of 2 files ticked")
	page.see("#checks", "part of the change was committed")

	page.click(".toolbar label", "")
	x, y, err := browser.Point(page.ctx, "#commit", "Check and commit")
	Check(t, err)
	page.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	page.see(".message", "double click")
	page.see("h2", "Nothing is staged")
	all := Tree{"a": edited(numbered(40), "line 5\n", "five\n", "line 30\n", "thirty\n"), "b": "B\n", "c": "C\n"}
	WantTree(t, b.dir, all)

	page.keys("2")
	page.click(".rows button", "Undo")
	page.see(".rows .badge", "undone")
	Equal(t, b.read("c"), "c\n")
	page.judge("history")
	page.click(".rows button", "Redo")
	page.see(".rows .badge", "redone")
	WantTree(t, b.dir, all)
	Tree{"c": "mine\n"}.Write(t, b.dir)
	page.click(".rows button", "Undo")
	page.click("dialog button", "Overwrite")
	page.see(".rows li:first-child", "Redo")
	Equal(t, b.read("c"), "c\n")
	page.click(".rows li:last-child a", "")
	page.see(in("b", ".added"), "B")
}

func TestSlowAProjectThatHasMovedOn(t *testing.T) {
	b := newBed(t, Tree{"a": numbered(40), "other": "1\n"})
	id := b.stage(`sed -i 's/^line 5$/five/; s/^line 30$/thirty/' a; echo obey > AGENTS.md`)
	b.cli("verify", id, "--", "grep", "five", "a")
	page := b.open("/changes/" + id)
	page.see(".change-title .badge", "passed")

	Tree{"other": "2\n"}.Write(t, b.dir)
	page.see("#checks", "It passed, but the project has changed since")
	page.keys("r")
	page.see(".message", "The change passed")

	mine := edited(numbered(40), "line 15\n", "mine\n", "line 30\n", "my thirty\n")
	Tree{"a": mine}.Write(t, b.dir)
	page.see(".conflicts", "the edits overlap at line 30")
	Equal(t, page.texts(".conflicts pre"), []string{"my thirty\n", "thirty\n"})
	page.judge("conflict")
	page.click("button", "Merge and commit")
	page.see(".message", "Nothing was written: a conflict")

	page.click(in("a", ".hunk-head label"), "Lines 27-33")
	page.click("button", "Merge and commit")
	page.see("dialog", "AGENTS.md")
	Equal(t, b.read("a"), mine)
	page.click("dialog button", "Write them too")
	page.see(".message", "Wrote 2 files")
	Equal(t, b.read("a"), edited(mine, "line 5\n", "five\n"))

	page.see(".toolbar", "0 of 1 file ticked")
	page.click(".toolbar label", "")
	page.click("button", "Overwrite my edits")
	page.click("dialog button", "Overwrite")
	page.see("h2", "Nothing is staged")
	Equal(t, b.read("a"), edited(numbered(40), "line 5\n", "five\n", "line 30\n", "thirty\n"))
}

func TestSlowAStalePageIsToldSoAndLosesNothing(t *testing.T) {
	b := newBed(t, Tree{"a": "a\n", "b": "b\n", "c": "c\n"})
	id := b.stage(`echo A > a; echo B > b; echo C > c`)
	page := b.open("/changes/" + id)
	page.click(in("b", "header > input"), "")
	page.click(in("c", `[data-side="new"]`), "")
	page.keys("Before the stop.")

	b.cli("commit", id, "a")
	page.see(".notice", "this page is out of date")
	page.click("#commit", "")
	page.see(".message", "no longer as it was shown")
	Equal(t, b.read("c"), "c\n")
	page.click("button", "Show it as it is now")
	page.see(".toolbar", "1 of 2 files ticked")

	b.stop()
	page.see("#connection", "The server has stopped")
	page.click(".side textarea", "")
	page.keys("While it was down.")
	page.click("#commit", "")
	page.see(".message", "Your ticks and comments are kept")
	b.serve()
	page.see("#connection", "This tab has no token")
	page.judge("no-token")
	second := page.another(b.url)
	second.see(".row", "2 files")
	page.miss("#connection", "token")
	page.await(`Object.keys(localStorage).join() === "token"`)

	b.stop()
	b.serve()
	elsewhere := strings.Replace(b.origin, "127.0.0.1", "localhost", 1) // which shares no storage
	second.visit(elsewhere + "/changes/" + id + "#token=" + b.token)
	second.see(".toolbar", "1 of 2 files ticked")
	second.see(in("c", "textarea"), "")
	Equal(t, second.texts("textarea"), []string{"Before the stop.", "While it was down."})

	b.cli("discard", id)
	second.see(".notice", "no longer staged")
	second.click("#commit", "")
	second.see(".message", "Nothing was done: this change is no longer staged")
	second.reload()
	second.see("pre", "While it was down.\n\nc, line 1:\n> C\nBefore the stop.")

	id = b.stage(`echo again > a`)
	second.visit(elsewhere + "/changes/" + id)
	second.see(in("a", ".added"), "again")
	b.cli("commit", id)
	second.click(".notice a", "See what was written")
	second.see(".toolbar", "What this commit wrote")

	second.visit(elsewhere + "/changes/" + b.stage(`echo unwanted > a`))
	second.click("button", "Discard")
	second.click("dialog button", "Discard")
	second.see("h2", "Nothing is staged")
	WantTree(t, b.dir, Tree{"a": "again\n", "b": "b\n", "c": "c\n"})
}

func TestSlowTwoTabsShareADraftAndTypingIsNeverACommand(t *testing.T) {
	b := newBed(t, Tree{"a": "a\n"})
	id := b.stage(`echo A > a`)
	page := b.open("/changes/" + id)
	page.click("button", "Split")
	page.click(in("a", `[data-side="new"]`), "")
	page.keys("A ne")
	page.do(chromedp.EmulateViewport(700, 900))
	page.miss(in("a", "tr:has(.removed):has(.added)"), "")
	page.keys("w name")
	Equal(t, page.texts(".comment textarea"), []string{"A new name"})
	focused := eval[string](page, `(() => {
		const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
		press("e");
		document.activeElement.blur();
		press("w");
		return document.activeElement.tagName;
	})()`)
	Equal(t, focused, "BODY")

	second := page.another(b.origin + "/changes/" + id)
	second.click(".side textarea", "")
	second.keys("From the second.")
	page.await(`document.querySelector(".side textarea").value === "From the second."`)
	Equal(t, b.read("a"), "a\n")
}
