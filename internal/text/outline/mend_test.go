package outline

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

const clamp = `package p

func other(v int) bool { return v <= 0 }

func clamp(v, most int) int {
	if v <= 0 {
		return 0
	}
	// The limit is inclusive.
	if v > most {
		return 0
	}
	return v
}
`

func TestAFewLinesTakeThePlaceOfThoseMeant(t *testing.T) {
	f, err := Parse("p.go", clamp)
	Check(t, err)
	for _, c := range []struct {
		Mending
		was, is string
	}{
		{Mending{"", "if v < 0 {"}, "if v <= 0 {", "if v < 0 {"},
		{Mending{"misquoted()", "    if v < 0 {\n        return 0\n    }"}, "if v <= 0 {", "if v < 0 {"},
		{Mending{"return v", "return min(v+1, most)"}, "return v\n", "return min(v+1, most)\n"},
		{Mending{"if v > most {\n  return 0\n}", "return 1"}, "return 0\n\t}\n\treturn v", "return 1\n\t}\n\treturn v"},
		{Mending{"if v > most {", "if v >= most {\n    return 0\n}"}, "v > most", "v >= most"},
		{Mending{"if v > most {", "if v > most {\n    v++"}, "most {\n", "most {\n\t\tv++\n"},
	} {
		mended, err := f.Mend(c.Mending, f.Defs[1:])
		Check(t, err)
		Equal(t, mended, strings.Replace(clamp, c.was, c.is, 1))
	}
	for m, why := range map[Mending]string{
		{"", "return 1"}:                      "not clear",
		{"", "fmt.Println(clamp(1, 2))"}:      "not clear",
		{"", "if v < 0 {\n...\n}"}:            "not clear",
		{"if v <= 0 {", "if v < 0 { { { { {"}: "does not parse",
	} {
		_, err := f.Mend(m, f.Defs[1:])
		WantError(t, err, why)
	}
}
