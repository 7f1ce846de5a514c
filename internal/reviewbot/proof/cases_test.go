package proof

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestEachPrintedValueIsACase(t *testing.T) {
	for _, c := range []struct {
		language *language
		script   string
		want     []Case
	}{
		{python, "import os\nimport json  # it's needed\nx = 1\nbroken = (oops)\nx = [\n  2, ')']\nx.sort()\nprint('Results:')\ntry:\n    print(f(x, json))\nexcept Exception:\n    pass\n",
			[]Case{{"import json\nx = [\n  2, ')']\nx.sort()", "f(x, json)"}}},
		{python, "s = '''a\n# b'''\nprint(f(s))\nprint(f(s))\n", []Case{{"s = '''a\n# b'''", "f(s)"}}},
		{golang, "package main\nimport (\n\t\"fmt\"\n)\nfunc main() {\n\tv, err := New(\"1\")\n\tif err != nil {\n\t\tpanic(err)\n\t}\n\tfmt.Println(v.Next())\n\tv, err = New(\"2\")\n\tfmt.Printf(\"%v\\n\", v, err)\n}\n",
			[]Case{{`v, _ := New("1")`, "v.Next()"}, {`v, err := New("2")`, "v, err"}}},
		{javascript, "const qs = require('qs');\nconst o = { a: 'http://x' }; // a link\nconsole.log(qs.stringify(o));\n", []Case{{"const o = { a: 'http://x' };", "qs.stringify(o)"}}},
		{rust, "use a::*;\nlet mut v: Vec<u8> = vec![];\nv.push(1);\nprintln!(\"{:?}\", f(&v));\n", []Case{{"let mut v: Vec<u8> = vec![];\nv.push(1);", "f(&v)"}}},
		{java, "List<String> all = List.of();\nSystem.out.println(A.f(all));\n", []Case{{"List<String> all = List.of();", "A.f(all)"}}},
	} {
		Equal(t, Plan{language: c.language}.CasesIn("Here it is:\n```x\n"+c.script+"```\n"), c.want)
	}
}
