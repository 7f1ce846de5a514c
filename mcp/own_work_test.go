//go:build linux

package mcp

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
	"understudy/internal/project/check"
	"understudy/internal/project/testrun"
	"understudy/internal/reading"
	"understudy/internal/reviewbot"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
)

// said returns the text of a result.
func (s session) said(name, arguments string) string {
	s.Helper()
	text, failed := s.try(name, arguments)
	if failed {
		s.Fatalf("%s: %s", name, text)
	}
	return text
}

func (s session) stage(arguments string) string {
	s.Helper()
	return resultOf[change.Receipt](s, "stage_edits", arguments).ChangeID
}

const withShell = "command_whitelist: {commands: {sh: , cat: , node: }}\n"

var sums = Tree{
	"sum.js": "exports.sum = (a, b) => a - b\nexports.twice = a => 2 * a\n",
	"a.test.js": `const test = require("node:test"), {equal} = require("node:assert"), {sum, twice} = require("./sum")
test("adds", () => equal(sum(1, 2), 3))
test("doubles", () => equal(twice(2), 4))
test("zero", () => equal(sum(0, 0), 0))
`,
}

func TestTheCallerWritesTheTestAndTheModelMakesItPass(t *testing.T) {
	NeedPrograms(t, "node")
	server, p := newServerWith(t, "write_mode: write", Tree{"sum.js": sums["sum.js"]},
		modeltest.Call("stage_edit", `{"path":"sum.js","edits":[{"search":"a - b","replace":"a + b"}]}`), modeltest.Turn{Say: "Done."})
	s := connect(t, server, newClient(), "")
	test := s.stage(fmt.Sprintf(`{"writes":[{"path":"a.test.js","content":%q}]}`, sums["a.test.js"]))
	failed := resultOf[testrun.Brief](s, "run_tests", `{"on":"`+test+`","brief":true}`)
	WantText(t, failed.Cause, "FAILED adds", "-1 == 3", "at a.test.js:2")

	done := resultOf[agent.Brief](s, "run_local_agent", `{"task":"Fix sum.","brief":true,"strategy":"loop","on":"`+test+`","check":["node","--test"],"files":["sum.js:1"]}`)
	Equal(t, done.Check.Passed && done.Files == 2, true)
	WantText(t, s.said("commit_write", `{"op_id":"`+done.ChangeID+`","path":".","summary":"s","brief":true}`), `"files":2}`)
	Equal(t, len(ReadTree(t, p.Root)), 2)
}

func TestFiltersArgsAndNewFailures(t *testing.T) {
	NeedPrograms(t, "node")
	server, _ := newServer(t, sums)
	s := connect(t, server, newClient(), "")
	run := func(arguments string) string {
		r := resultOf[testrun.Result](s, "run_tests", arguments)
		return fmt.Sprint(r.Status, " ", r.Passed, "/", r.Failed, "/", r.OldFailures, " ", r.Warnings)
	}
	Equal(t, run(`{"filters":["doubles","zero"]}`), "passed 2/0/0 []")
	Equal(t, run(`{"filter":"zero","filters":["dubbles"]}`), "none_ran 1/0/0 [no test is known to have run for the filter dubbles]")
	Equal(t, run(`{"args":["--test-name-pattern=doubles"]}`), "passed 1/0/0 []")
	s.refused("run_tests", `{"new_only":true}`, "give the change's id as on")

	newOnly := func(path, search, replace string) (id, outcome string) {
		id = s.stage(fmt.Sprintf(`{"edits":[{"path":%q,"search":%q,"replace":%q}]}`, path, search, replace))
		return id, run(`{"new_only":true,"on":"` + id + `"}`)
	}
	harmless, outcome := newOnly("sum.js", "2 * a", "a + a")
	Equal(t, outcome, "no_new_failures 2/0/1 []")
	Equal(t, resultOf[app.Diff](s, "get_diff", `{"op_id":"`+harmless+`"}`).Verdict, nil) // the exit code was no pass
	WantText(t, run(`{"new_only":true,"filters":["adds","nosuch"],"on":"`+harmless+`"}`), "none_ran")
	WantText(t, run(`{"args":["--bogus"],"on":"`+harmless+`"}`), "none_ran")
	Equal(t, resultOf[app.Diff](s, "get_diff", `{"op_id":"`+harmless+`"}`).Verdict, nil) // nor do those speak of the change
	harmful, outcome := newOnly("sum.js", "2 * a", "3 * a")
	Equal(t, outcome, "failed 1/1/1 []")
	Equal(t, resultOf[app.Diff](s, "get_diff", `{"op_id":"`+harmful+`"}`).Verdict.OK, false)
	_, outcome = newOnly("a.test.js", `test("doubles"`, `test.skip("doubles"`)
	WantText(t, outcome, "failed 1/0/1", "fewer tests run")
}

func TestACheckSaysLittle(t *testing.T) {
	server, _ := newServerWith(t, withShell, nil)
	s := connect(t, server, newClient(), "")
	id := s.stage(`{"writes":[{"path":"a","content":"a"}]}`)
	verify := func(script, more string) string {
		return fmt.Sprintf(`{"op_id":%q,"argv":["sh","-c",%q]%s}`, id, script, more)
	}
	passed := resultOf[check.Result](s, "verify_staged", verify("seq 1000", ""))
	Equal(t, passed.Stdout, "1000")
	WantText(t, resultOf[output.Page](s, "get_output", `{"id":"`+passed.StdoutID+`"}`).Text, "1\n2\n", "\n500\n")
	Equal(t, s.said("verify_staged", verify("echo fine", `,"brief":true`)), `{"ok":true,"stdout":"fine\n"}`)

	failed := s.said("verify_staged", verify("seq 5000; echo a.c:7: error: no such type; seq 5000; exit 2", ""))
	before, _, _ := strings.Cut(failed, `"stdout"`)
	WantText(t, before, `{"ok":false,"cause":"`, "a.c:7: error: no such type")
	WantText(t, s.said("verify_staged", verify("true", `,"brief":true`)), `{"ok":true,"verdict":{"ok":false`)
	Equal(t, s.said("run_command", `{"argv":["cat","a"],"on":"`+id+`","brief":true}`)[:39], `{"exit_code":0,"stdout":"a","change_id"`)
}

func TestSearchAnswersAsGitGrepDoes(t *testing.T) {
	NeedPrograms(t, "git")
	server, p := newServerWith(t, "limits: {max_result_chars: 2000}", Tree{
		"a.go": "Old\nx\nOld Old\ny\nz\nw\nOld\n", "b/c.go": "\tOld()\n", "d.go": "no\n", ".env": "Old", "many": strings.Repeat("again\n", 1000),
	})
	Shell(t, p.Root, `git init -q; git add -A; git rm -q --cached .env`)
	s := connect(t, server, newClient(), "")
	type found struct {
		Lines     string
		Files     []string
		Truncated bool
		Total     int `json:"total_matches"`
	}
	search := func(more string) found { return resultOf[found](s, "search_codebase", `{"query":"Old",`+more+`}`) }
	Equal(t, search(`"output":"lines"`).Lines, Shell(t, p.Root, `git grep -n Old`))
	Equal(t, search(`"output":"lines","context_lines":1`).Lines, Shell(t, p.Root, `git grep -n -C1 Old | grep -vx -e --`))
	Equal(t, search(`"output":"files"`).Files, strings.Fields(Shell(t, p.Root, `git grep -l Old`)))
	Equal(t, s.said("search_codebase", `{"query":"Old","output":"count"}`), `{"total_matches":4,"files_with_matches":2}`)
	Equal(t, s.said("search_codebase", `{"query":"nosuch","output":"files"}`), `{"files":[]}`)
	cut := resultOf[found](s, "search_codebase", `{"query":"again","output":"lines"}`)
	Equal(t, cut.Truncated && cut.Total == 1000 && strings.HasSuffix(cut.Lines, ":again\n"), true)
}

func TestADiffIsToldAndNarrowed(t *testing.T) {
	far := strings.Repeat("-\n", 20)
	server, p := newServerWith(t, withShell, Tree{"src/a": "old(1)\n" + far + "old(2)\n", "src/b": "old(3)\n", "c": "c\n", "d": "moves\n", "i": far + "old(4)\n", "e": "e\n", "pic": "\x00"})
	s := connect(t, server, newClient(), "")
	id := resultOf[change.Receipt](s, "run_command", `{"argv":["sh","-c","mv i j; sed -i s/old/new/ src/* j; chmod +x c; mv d f; rm e; echo >>pic; ln -s c g; mkdir h"]}`).ChangeID
	diff := func(more string) string { return `{"op_id":"` + id + `",` + more + `}` }
	digest := resultOf[app.Digest](s, "get_diff", diff(`"summary":true`))
	Equal(t, digest.Summary, "4 lines in 3 files: `old` became `new` (j:21, src/a:1, src/a:22, src/b:1)\n"+`=== c: now executable
=== e: deleted file
@@ -1 +1 @@
-e
=== f: moved from d
=== g: new symlink
@@ -1 +1 @@
+c
\ No newline at end of file
=== h: new folder
=== j: moved from i
=== pic: binary, 2 bytes in place of 1
`)
	Shell(t, p.Root, `git apply --check "$1"`, digest.PatchPath)

	s.said("verify_staged", diff(`"argv":["cat","c"]`))
	narrowed := resultOf[app.Diff](s, "get_diff", diff(`"paths":["src/b","{c,x}"]`))
	Equal(t, strings.Count(narrowed.Diff, "diff --git"), 2)
	Equal(t, Shell(t, p.Root, `cat "$1"`, narrowed.PatchPath), narrowed.Diff)
	Equal(t, narrowed.Verdict.Stale, true)
	lines := resultOf[app.Diff](s, "get_diff", diff(`"paths":["src/a:20-22"]`))
	Equal(t, strings.Contains(lines.Diff, "new(2)") && !strings.Contains(lines.Diff, "new(1)") && lines.PatchPath == "", true)
	s.refused("get_diff", diff(`"paths":["nosuch"]`), `no file at "nosuch"`)
	s.refused("get_diff", diff(`"paths":["src/a:20-23"]`), "past the end")
}

func TestKeepStagesWhatGitIgnores(t *testing.T) {
	server, _ := newServerWith(t, withShell, Tree{".gitignore": "dist\n*.xml\n*.tmp\n", "dist/stale": "", "dist/same": "s\n"})
	s := connect(t, server, newClient(), "")
	const build = `"argv":["sh","-c","rm -r dist; mkdir -p dist/js dist/empty; ln -s a dist/js/link; echo s >dist/same; echo a | tee dist/js/a coverage.xml b.tmp"]`
	built := resultOf[sandbox.CommandResult](s, "run_command", `{`+build+`,"keep":["dist/","*.xml","nosuch"]}`)
	var staged []string
	for _, op := range built.StagedOps {
		staged = append(staged, string(op.Kind)+" "+op.Path[strings.LastIndex(op.Path, "/")+1:])
	}
	Equal(t, staged, []string{"create coverage.xml", "create empty", "create a", "create link", "delete stale"})
	WantText(t, fmt.Sprint(built.LeftOut, built.Warnings), "b.tmp", `no file matches "nosuch"`)
	Equal(t, resultOf[sandbox.CommandResult](s, "run_command", `{"argv":["cat","dist/js/a"],"on":"`+built.ChangeID+`"}`).Stdout, "a\n")
	denied := resultOf[sandbox.CommandResult](s, "run_command", `{"argv":["sh","-c","echo a >dist/.env"],"keep":["dist/.env"]}`)
	Equal(t, fmt.Sprint(denied.StagedOps, denied.LeftOut), "[] [{denied by deny_globs 1 [dist/.env]}]")
	s.refused("run_command", `{`+build+`,"keep":["../x"]}`, "must name something in")
}

func packed(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content)) // into memory
	_ = w.Close()
	return b.String()
}

func TestReadingTakesRealLogs(t *testing.T) {
	var log strings.Builder
	for n := 1; n <= 5000; n++ {
		fmt.Fprintf(&log, "%s step %d\n", map[bool]string{true: "ERROR", false: "INFO"}[n == 100 || n == 4000], n)
	}
	models := modeltest.Start(slices.Repeat([]modeltest.Turn{{Say: `{"answer":"It failed.","quotes":[{"line":1,"quote":"ERROR step 4000"}]}`}}, 5)...)
	server, _ := newServerOn(t, models, withShell+"limits: {max_read_bytes: 200000}", Tree{
		"a.log.gz": packed(log.String()), "quiet.log": "INFO\n", "cut.gz": packed(log.String())[:500], "bomb.gz": packed(strings.Repeat("x", 200001)),
	})
	s := connect(t, server, newClient(), "")
	read := func(arguments string) (reading.Summaries, string) {
		before := len(models.Requests())
		result := resultOf[reading.Summaries](s, "summarize", arguments)
		Equal(t, len(models.Requests()), before+1)
		return result, modeltest.Prompt(models.Requests()[before])
	}
	picked, prompt := read(`{"glob":"*.log*","pattern":"^ERROR","context_lines":1}`)
	WantText(t, prompt, ">\n99|INFO step 99\n100|ERROR step 100\n101|INFO step 101\n102|[…]\n3999|INFO step 3999\n", "4001|INFO step 4001\n<")
	Equal(t, picked.Summaries[0].Coverage, reading.Coverage{Lines: 5000, MatchedLines: 2, UnreadLines: 4994, OmittedBytes: log.Len() - 88, Parts: 1})
	Equal(t, picked.Summaries[0].Citations, []reading.Citation{{Path: "a.log.gz", Line: 4000, Quote: "ERROR step 4000", Found: true}})
	Equal(t, picked.Warnings, []string{"in 1 file, no line matches the pattern"})

	ranged, _ := read(`{"path":"a.log.gz:3990-4010"}`)
	Equal(t, ranged.Summaries[0].Coverage.UnreadLines, 4979)
	Equal(t, ranged.Summaries[0].Citations[0].Line, 4000)

	saved := resultOf[sandbox.CommandResult](s, "run_command", `{"argv":["sh","-c","seq 9000; echo new >made"]}`)
	_, prompt = read(`{"path":"` + saved.StdoutID + `","pattern":"^4500$"}`)
	WantText(t, prompt, ">\n4498|4498\n")
	_, prompt = read(`{"path":"` + saved.ChangeID + `"}`)
	WantText(t, prompt, "+++ b/made\n")

	asked := len(models.Requests())
	for arguments, why := range map[string]string{
		`"path":"a.log.gz","pattern":"FATAL"`: "a.log.gz has no line that matches",
		`"text":"a","pattern":"("`:            "pattern: error parsing",
		`"path":"a.log.gz:4990-5001"`:         "the file has 5000 lines",
		`"path":"cut.gz"`:                     "cut.gz is a damaged gzip file",
		`"path":"bomb.gz"`:                    "unpacks past the limit of 200000 bytes",
		`"path":"out_0123456789abcdef"`:       "unknown output id",
	} {
		s.refused("summarize", "{"+arguments+"}", why)
	}
	Equal(t, len(models.Requests()), asked)
}

func TestAModelEditsPartOfALongFile(t *testing.T) {
	var code strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&code, "def step_%d(x):\r\n    return x\r\n\r\n", i)
	}
	negate := modeltest.Turn{Say: "<<<<<<< SEARCH\n    return x\n=======\n    return -x\n>>>>>>> REPLACE"}
	models := modeltest.Start(negate, negate)
	server, _ := newServerOn(t, models, "", Tree{"a.py": code.String()})
	s := connect(t, server, newClient(), "")
	for _, arguments := range []string{`{"path":"a.py:22-23","instruction":"Negate it."}`, `{"path":"a.py","instruction":"Have step_7 negate x."}`} {
		proposed := resultOf[agent.Proposed](s, "propose_edit", arguments)
		Equal(t, proposed.Lines, "22-23")
		WantText(t, proposed.Diff, "@@ -20,7 +20,7 @@", " def step_7(x):\r\n-    return x\r\n+    return -x\r\n")
	}
	s.refused("propose_edit", `{"path":"a.py","instruction":"Negate it."}`, "names no line", "a.py:120-160")
	s.refused("propose_edit", `{"path":"a.py:9001","instruction":"Negate it."}`, "the file has 9000 lines")
	Equal(t, len(models.Requests()), 2)
}

func TestTheLimitCountsOnlyTheFilesThatHoldTheText(t *testing.T) {
	models := modeltest.Answering(func(api.ChatRequest) modeltest.Turn { return modeltest.Turn{Say: "```\nnew\n```"} })
	server, _ := newServerOn(t, models, "limits: {max_map_files: 2}", Tree{"a.txt": "f(x)\nf(x)\nf(x)\n", "b.txt": "fx\n", "c.txt": "F(x)\n", "d.txt": "g f(x)\n"})
	s := connect(t, server, newClient(), "")
	const files = `"glob":"*.txt","containing":"f(x)","instruction":"i"`
	Equal(t, resultOf[reading.Mapped](s, "map_files", `{`+files+`}`).FilesProcessed, 2)
	Equal(t, len(resultOf[agent.Rewritten](s, "map_files", `{`+files+`,"output":"stage_writes"}`).StagedOps), 2)
	Equal(t, resultOf[agent.Result](s, "run_local_agent", `{"task":"Say it.","for_each":"*.txt","containing":"f(x)","strategy":"loop"}`).Files.Matched, 2)
	s.refused("map_files", `{"glob":"*.txt","containing":"nosuch","instruction":"i"}`, `no file matches "*.txt" with the text "nosuch"`)
	s.refused("run_local_agent", `{"task":"t","containing":"f"}`, "for_each")
}

func TestAStagedChangeIsReviewed(t *testing.T) {
	NeedPrograms(t, "node")
	server, p := newServer(t, sums, modeltest.Turn{Say: `{"findings":[{"quote":"exports.twice = a => 3 * a","line":2,"problem":"It triples.","severity":"warning"}]}`})
	s := connect(t, server, newClient(), "")
	review := func(edit, more string) (found []string) {
		id := s.stage(`{"edits":[` + edit + `]}`)
		report := resultOf[reviewbot.Report](s, "review_change", `{"op_id":"`+id+`","checks":[["node","--test"]]`+more+`}`)
		for _, f := range report.Findings {
			found = append(found, fmt.Sprint(f.Source, " ", f.Path, " ", f.Test, " ", f.Removed))
		}
		for _, f := range report.Unconfirmed {
			found = append(found, "unconfirmed "+f.Message)
		}
		return append(found, report.Checks[0].Status)
	}
	const breaks = `{"path":"sum.js","search":"2 * a","replace":"3 * a"}`
	Equal(t, review(breaks, ""), []string{"check a.test.js doubles false", "unconfirmed It triples.", "newly_fails"})
	hides := breaks + `,{"path":"a.test.js","search":"test(\"doubles\", () => equal(twice(2), 4))\n","replace":""}`
	Equal(t, review(hides, `,"no_model":true`), []string{"check a.test.js doubles true", "newly_fails"})
	Equal(t, review(`{"path":"sum.js","search":"a - b","replace":"a + b"}`, `,"no_model":true`), []string{"now_passes"})
	WantTree(t, p.Root, sums)
	s.refused("review_change", `{"op_id":"`+s.stage(`{"deletes":["sum.js"]}`)+`","checks":[["curl"]]}`, "not a whitelisted command")
}

func TestTheCoreTakesArgumentsThatItDoesNotList(t *testing.T) {
	server, _ := newServer(t, nil, modeltest.Turn{Say: `{"answer":"a","quotes":[]}`})
	s := connect(t, server, newClient(), "")
	tools, _ := listed(t, "")
	if listing, _ := output.Marshal(tools); bytes.Contains(listing, []byte("top_p")) || bytes.Contains(listing, []byte("additionalProperties")) {
		t.Errorf("got %s", listing)
	}
	WantText(t, s.said("find_tool", `{"query":"summarize"}`), "top_p")
	WantText(t, s.said("summarize", `{"text":"a","top_p":0.5}`), `"summary":"a"`)
}
