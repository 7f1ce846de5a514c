package direct

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/text/edit"
	"understudy/internal/text/outline"
)

func FuzzFencedCode(f *testing.F) {
	files := [][2]string{
		{"a.py", "import os\n\n\n" + old + "\n\nclass C:\n    def g(self):\n        return 2\n"},
		{"a.go", "package a\n\nfunc f(x int) int {\n\treturn x + 1\n}\n\nfunc g() int { return 2 }\n"},
		{"a.js", "function f(x) {\r\n  return x + 1;\r\n}\r\nconst g = () => 2;\r\n"},
		{"a.md", "# f\n\n```sh\nf 1\n```\n"},
	}
	for file := range files {
		for _, reply := range []string{
			"Here:\n^python\n# a.py\n" + fixed + "^\nDone.",
			"^go\nfunc f(x int) int {\n\treturn x - 1\n}\n^\n~~~js\nfunction f(x) { return x - 1; }\n~~~\n",
			"^diff\n--- a\n+++ b\n@@ -2 +2 @@\n-    return x + 1\n+    return x - 1\n^",
			"It is here:\n^\nreturn x + 1\n^\n1. So:\n   ^\n   return x - 1\n",
		} {
			f.Add(uint8(file), fences(reply), false)
		}
	}
	f.Fuzz(func(t *testing.T, file uint8, reply string, wasCutOff bool) {
		name, content := files[int(file)%len(files)][0], files[int(file)%len(files)][1]
		v, s := viewOf(name, content)
		v.IsComplete(reply, nil) // it must only not panic
		c, _, err := v.Apply(reply, nil, wasCutOff)
		if err != nil {
			return
		}
		if c[s] == content || strings.TrimSpace(c[s]) == "" {
			t.Fatalf("%s became %q", name, c[s])
		}
		if outline.Knows(name) {
			_, err := outline.Parse(name, edit.Plain(c[s]))
			Check(t, err)
		}
	})
}
