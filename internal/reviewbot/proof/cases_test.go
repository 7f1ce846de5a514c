package proof

import (
	"encoding/json"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestACallIsPartedFromWhatComesBeforeIt(t *testing.T) {
	for given, want := range map[string]Case{
		`f("a; b")`:                             {"", `f("a; b")`},
		"x = [\n  2, ')']\nprint(f(x))\n":       {"x = [\n  2, ')']", "f(x)"},
		`v, _ := shop.New("shop.X"); v.Next();`: {`v, _ := New("shop.X");`, "v.Next()"},
		`run(() => { a(); return 1; })`:         {"", `run(() => { a(); return 1; })`},
	} {
		cases, err := Plan{qualifier: "shop"}.CasesIn(`{"calls":[` + literal(given) + `]}`)
		Check(t, err)
		Equal(t, cases, []Case{want})
	}
}

func TestAScriptsOwnNamesCanBeCalledBare(t *testing.T) {
	const source = "var merge = function () {};\nfunction utils() {}\nconst test = 1;\nmodule.exports = { merge, n: Number('1') };\n"
	p := Project{Files: []string{"lib/utils.js"}, Read: func(name string) string { return map[string]string{"lib/utils.js": source}[name] }}
	plan, _ := p.PlanFor("lib/utils.js", "merge", "a")
	WantText(t, plan.imports("test(merge(Number(1), utils(), a.b(), merge()))"), "\nconst { merge } = utils;\n")
}

func FuzzCases(f *testing.F) {
	f.Add("x = [\n  2, ')']; print(shop.F(x, `;`, \"\"\"a\"\"\"))\n")
	f.Fuzz(func(t *testing.T, code string) {
		reply, err := json.Marshal(casesReply{Calls: []string{code}})
		Check(t, err)
		cases, err := Plan{qualifier: "shop"}.CasesIn(string(reply))
		Check(t, err)
		Equal(t, len(cases), 1)
		Equal(t, len(cases[0].Setup)+len(cases[0].Call) <= len(reply), true)
	})
}
