package proof

import (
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
