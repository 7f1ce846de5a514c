package reviewbot

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model"
	"understudy/internal/model/modeltest"
	"understudy/internal/project/stage"
	"understudy/internal/reading"
	"understudy/policy"
)

// suspecting is a project whose model suspects the changed line that has LIMIT, and answers with the calls of a script.
type suspecting struct {
	project
	script, intent string
}

func newSuspecting(t *testing.T, prepare string, base Tree) *suspecting {
	s := &suspecting{intent: `{"quote":"","intended":false}`}
	models := modeltest.Answering(func(req api.ChatRequest) modeltest.Turn {
		last := req.Messages[len(req.Messages)-1].Content
		switch {
		case strings.Contains(string(req.Format), "calls"):
			calls, _ := json.Marshal(strings.Split(s.script, "\n"))
			return modeltest.Turn{Say: `{"calls":` + string(calls) + `}`}
		case strings.Contains(string(req.Format), "intended"):
			return modeltest.Turn{Say: s.intent}
		}
		for line := range strings.Lines(last) {
			if _, added, isAdded := strings.Cut(line, " + "); isAdded && strings.Contains(added, "LIMIT") {
				return modeltest.Turn{Say: fmt.Sprintf(`{"findings":[{"quote":%q,"problem":"Off by one."}]}`, added)}
			}
		}
		return modeltest.Turn{Say: `{"findings":[]}`}
	})
	t.Cleanup(models.Close)
	s.project = newProject(t, "providers: {local: {type: ollama, num_ctx: 8192, base_url: '"+models.URL+"'}}", prepare, base)
	return s
}

func (s *suspecting) run(req Request) *Report {
	s.Helper()
	providers := model.Providers{Settings: s.Settings}
	r := Reviewer{Providers: providers, Config: s.Settings.Now(), Sandbox: s.Sandbox, Reader: reading.New(providers, s.Sandbox, s.DB), Changes: s.Changes}
	req.By = policy.Person()
	report, err := r.Review(s.Context(), s.Scope, req)
	Check(s, err)
	return report
}

// outcome is what becomes of the suspicion of an edit, given a script.
func (s *suspecting) outcome(edit, script string, checks ...string) string {
	s.Helper()
	s.script = script
	Shell(s, s.Root, "git reset -q --hard base && "+edit)
	req := Request{Base: "base"}
	for _, check := range checks {
		req.Checks = append(req.Checks, Command{check, strings.Fields(check)})
	}
	switch r := s.run(req); {
	case len(r.Findings) > 0:
		return fmt.Sprintf("exit %d, reproduced: %s\n%s", r.ExitCode, r.Findings[0].Message, r.Findings[0].Proof.Output)
	case len(r.Intended) > 0:
		return "intended: " + r.Intended[0].Why
	default:
		return fmt.Sprint(r.Status, ", unconfirmed: ", r.Unconfirmed, r.Warnings)
	}
}

const offByOne = `git grep -l '> LIMIT' | xargs sed -i 's/> LIMIT/>= LIMIT/'`

var cart = Tree{"package.json": "{}", "cart.js": `const LIMIT = 3;
function fee(n) {
  if (n > LIMIT) throw new RangeError('too many');
  return n < LIMIT ? 1 : 2;
}
function total(n) {
  return n * 2;
}
module.exports = { fee, total };
`}

func TestOnlyATestMakesAFinding(t *testing.T) {
	NeedPrograms(t, "node")
	s := newSuspecting(t, "", cart)
	const widened, renamed = `sed -i 's/n < LIMIT/n <= LIMIT/' cart.js`, `sed -i 's/total/sum/; s/n < LIMIT ?/LIMIT > n ?/' cart.js`
	for _, c := range [][3]string{
		{widened, "cart.nope(3)\ncart.fee(3)", "exit 0, reproduced: cart.fee(3) no longer gives 2\ngot 1, but the base gives 2"},
		{widened, "cart.fee(1)", "clean, unconfirmed: "},
		{`sed -i 's/n > LIMIT/n > LIMIT + 1/' cart.js`, "cart.fee(4)", "no longer gives throws RangeError"},
		{widened, "cart.fee(3) + Math.random()", "varies from run to run"},
		{renamed, "cart.total(1)", "by no assertion and not in the changed code"},
	} {
		WantText(t, s.outcome(c[0], c[1]), c[2])
	}
	s.script = "cart.fee(1)"
	Equal(t, []int{s.run(Request{Base: "base", FailOn: "reproduced"}).ExitCode, s.run(Request{Base: "base", FailOn: "any"}).ExitCode}, []int{0, 1})

	const committed = widened + " && git commit -qam 'Three items now cost the lower fee'"
	s.intent = `{"quote":"Words that nobody wrote","intended":true}`
	WantText(t, s.outcome(committed, "cart.fee(3)"), "reproduced")
	s.intent = `{"quote":"three items now cost the lower fee","intended":true}`
	WantText(t, s.outcome(committed, "cart.fee(3)"), "intended: its author wrote")
}

func TestAFindingsTestIsStagedOnTheChange(t *testing.T) {
	NeedPrograms(t, "node")
	s := newSuspecting(t, "", cart)
	edits := stage.Request{Source: "test", Edits: []stage.Edit{{Path: "cart.js", Search: "n > LIMIT", Replace: "n >= LIMIT"}}}
	staged, err := stage.Stage(t.Context(), s.Sandbox, s.Changes, s.Scope, edits)
	Check(t, err)
	s.script = "cart.fee(3)"
	report := s.run(Request{Change: staged.ChangeID, FailOn: "reproduced"})
	Equal(t, report.ExitCode, 1)
	shown := report.Findings[0].Proof
	WantText(t, shown.Output, "too many")
	offered, err := s.Changes.Find(t.Context(), s.Scope, shown.ChangeID)
	Check(t, err)
	Equal(t, offered.Ops.Paths(), []string{s.Root + "/cart.js", s.Root + "/" + shown.Path})
	WantTree(t, s.Root, cart)
}

// Each has a function that takes up to LIMIT. Of its two cases, one shows nothing.
var proofCases = map[string]struct{ file, code, script string }{
	"go":     {"cart.go", "package state\n\nconst LIMIT = 3\n\nfunc Over(n int) bool {\n\treturn n > LIMIT\n}\n", "Over(math.MaxInt)\nstate.Over(3)"},
	"pytest": {"cart.py", "LIMIT = 3\n\ndef _over(n):\n    return n > LIMIT\n", "_over(9)\n_over(3)"},
	"jest":   {"cart.js", "const LIMIT = 3;\nexports.over = (n) => n > LIMIT;\n", "cart.over(3)"},
	"vitest": {"cart.ts", "const LIMIT = 3;\nexport const over = (n: number) => n > LIMIT;\n", "cart.over(3)"},
	"cargo":  {"src/lib.rs", "const LIMIT: u8 = 3;\npub fn over(n: u8) -> bool {\n    n > LIMIT\n}\n", "let n = 3; over(n)"},
	"maven": {
		"src/main/java/shop/Cart.java", "package shop;\n\nclass Cart {\n    static final int LIMIT = 3;\n    static boolean over(int n) {\n        return n > LIMIT;\n    }\n}\n",
		"Cart.over(3)",
	},
}

func TestSlowEachRunnerProves(t *testing.T) {
	cases := maps.Clone(proofCases)
	if cases["gradle"] = cases["maven"]; !IsLong() { // their runs take minutes
		delete(cases, "maven")
		delete(cases, "gradle")
	}
	for runner, c := range cases {
		t.Run(runner, func(t *testing.T) {
			file := "testdata/" + runner + ".txtar"
			useRunners(t, file)
			l := readLanguage(t, file)
			l.files[c.file], l.files["state.txt"] = c.code, ""
			l.files[strings.TrimSpace(l.fill("path", "NAME", "One"))] = l.fill("file", "NAME", "One", "BODY", l.fill("plain", "NAME", "works", "NUMBER", "1"))
			if runner == "cargo" {
				l.files[c.file] += readLanguage(t, file).files[c.file]
			}
			s := newSuspecting(t, l.forms["prepare"], l.files)
			WantText(t, strings.ToLower(s.outcome(offByOne, c.script, strings.TrimSpace(l.forms["check"]))), "exit 0, reproduced: ", "true", "the base gives")
		})
	}
}
