//go:build linux

package mcp

import (
	"fmt"
	"testing"

	"understudy/internal/app"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/project/testrun"
)

func (s session) stageScript(script string) string {
	s.Helper()
	return resultOf[change.Receipt](s, "run_command", fmt.Sprintf(`{"argv":["sh","-c",%q]}`, script)).ChangeID
}

func TestAPartOfOneChangeAndAllOfAnotherLandBesideTheUsersEdit(t *testing.T) {
	server, p := newServerWith(t, withShell+"write_mode: write", nil)
	Shell(t, p.Root, `seq 40 >f`)
	s := connect(t, server, newClient(), "")
	first, second := s.stageScript(`sed -i 's/^2$/two/; s/^20$/twenty/' f`), s.stageScript(`sed -i 's/^30$/thirty/' f`)
	s.said("verify_staged", `{"op_id":"`+first+`","argv":["sh","-c","! grep breaks f"]}`)
	Shell(t, p.Root, `sed -i 's/^10$/mine/' f`)

	s.refused("pick_change", `{"op_id":"`+first+`","hunks":[3]}`, "no hunk 3", "f has 1-2")
	s.refused("pick_change", `{"op_id":"`+first+`"}`, "give paths or hunks")
	s.refused("merge_changes", `{"op_ids":["`+first+`"]}`, "two changes or more")
	part := resultOf[app.Reworked](s, "pick_change", `{"op_id":"`+first+`","hunks":[1]}`)
	both := resultOf[app.Reworked](s, "merge_changes", `{"op_ids":["`+part.ChangeID+`","`+second+`"]}`)
	Equal(t, []bool{part.Check.Passed, both.Check.Passed}, []bool{true, true})

	commit := `{"op_id":"` + both.ChangeID + `","path":"f","summary":"s","merge":true}`
	Shell(t, p.Root, `echo breaks >>f`)
	s.refused("commit_write", commit, "nothing was written", "failed the check")
	Equal(t, resultOf[app.Reworked](s, "rebase_change", `{"op_id":"`+both.ChangeID+`"}`).Check.Passed, false)
	Shell(t, p.Root, `sed -i s/breaks/harmless/ f`)
	Equal(t, resultOf[change.Committed](s, "commit_write", commit).Verdicts[0].OK, true)
	Equal(t, Shell(t, p.Root, `grep '[a-z]' f | xargs`), "two mine thirty harmless\n")

	Shell(t, p.Root, `sed -i 's/^20$/also mine/' f`)
	s.refused("rebase_change", `{"op_id":"`+first+`"}`, "nothing was staged", "/f: the edits overlap at line 20")
}

func TestWorkOnAStagedTestStillPassesOnceReworked(t *testing.T) {
	NeedPrograms(t, "node")
	const header = "// a\n// b\n// c\n"
	oldTest := `const test = require("node:test"), {equal} = require("node:assert"), {sum} = require("./sum")` + "\n" + header
	server, p := newServerWith(t, withShell, Tree{"sum.js": header + sums["sum.js"], "a.test.js": oldTest + `test("adds", () => equal(sum(1, 2), -1))` + "\n"})
	s := connect(t, server, newClient(), "")
	test := s.stageScript(`sed -i s/-1/3/ a.test.js`)
	fix := resultOf[change.Receipt](s, "run_command", `{"on":"`+test+`","argv":["sh","-c","sed -i 's/a - b/a + b/' sum.js; echo x >notes"]}`).ChangeID
	WantText(t, s.said("verify_staged", `{"op_id":"`+fix+`","argv":["node","--test"]}`), `"ok":true`)
	Shell(t, p.Root, `sed -i 's,// a,// mine,' sum.js a.test.js`)

	Equal(t, resultOf[app.Reworked](s, "rebase_change", `{"op_id":"`+fix+`"}`).Check.Passed, true)
	Equal(t, resultOf[app.Reworked](s, "pick_change", `{"op_id":"`+fix+`","paths":["*.js"]}`).Check.Passed, true)
	Equal(t, resultOf[app.Reworked](s, "pick_change", `{"op_id":"`+fix+`","paths":["a.test.js"]}`).Check.Passed, false)
	Equal(t, resultOf[testrun.Result](s, "run_tests", `{"on":"`+fix+`"}`).Passed, 1)
}
