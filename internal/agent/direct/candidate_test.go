package direct

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

const (
	old   = "def f(x):\n    return x + 1\n"
	fixed = "def f(x):\n    return x - 1\n"
)

func viewOf(name, content string) (*View, *Source) {
	s := NewSource(Source{Path: "/p/" + name, Name: name, Content: content, Writable: true, Mention: Given})
	return Views(Task{Text: "Fix f.", Failure: &Failure{Printed: "wrong"}}, []*Source{s}, Room{Bytes: 2000, Functions: 3, MostBytes: 9000})[0], s
}

// fences writes ^ for a fence.
func fences(reply string) string { return strings.ReplaceAll(reply, "^", "```") }

func TestWhatModelsWriteAroundTheirCode(t *testing.T) {
	v, s := viewOf("a.py", old)
	for _, reply := range []string{
		fixed,
		"^\n" + fixed + "^",
		"Here: ^Python\n" + strings.TrimSpace(fixed) + "^\nDone.",
		"~~~py\r\n" + strings.ReplaceAll(fixed, "\n", "\r\n") + "~~~\r\n",
		"^python\n" + fixed,
		"It was:\n^python\n" + old + "^\nIt should be:\n^python\n# a.py\n" + fixed + "^\n",
		"^python\n" + fixed + "^\nIn place of:\n^python\n" + old + "^\n",
		"It is here:\n^python\nreturn x + 1\n^\nCorrected:\n^python\nreturn x - 1\n^\n",
		"^diff\n--- a.py\n+++ a.py\n@@ -2 +2 @@\n-    return x + 1\n+    return x - 1\n^",
		"This line:\n^python\nreturn x + 1\n^\n1. So:\n   ^python\n   def f(x):\n       return x - 1\n   ^\n",
		"^python\n" + fixed + "^\nTry it:\n^python\nprint(f(2))\n^\n^bash\npython a.py\n^\n^\n1\n^",
	} {
		c, _, err := v.Apply(fences(reply), nil, false)
		Check(t, err)
		Equal(t, reply+c[s], reply+fixed)
	}
	for reply, why := range map[string]string{
		"I can't see what's wrong.":                                           "no code",
		"^python\n" + old + "^":                                               "same as before",
		"^python\ndef f(x):\n    return (x\n^":                                "does not parse",
		"^python\ndef f(x):\n    x = 2\n    # ... rest of the code\n^":        "left out",
		"^python\nprint(f(2))\n^":                                             "no code",
		"^python\ndef f(x):\n    # fixed\n    return x + 1  # now right\n^\n": "same as before",
	} {
		_, _, err := v.Apply(fences(reply), nil, false)
		WantError(t, err, why)
	}
	_, _, err := v.Apply(fences("^python\n"+fixed), nil, true)
	WantError(t, err, "cut off")
}

func TestAReplyEndsOnceItsCodeIsComplete(t *testing.T) {
	v, _ := viewOf("a.py", old)
	for reply, want := range map[string]bool{
		"^python\n" + fixed:                                  false,
		"^python\n" + fixed + "^":                            true,
		"^python\n" + old + "^\nBut":                         false,
		"^python\n" + old + "^\n" + strings.Repeat("a", 500): true,
	} {
		Equal(t, v.IsComplete(fences(reply), nil), want)
	}
	Equal(t, v.IsRunaway(fences("^python\n"+strings.Repeat("    x = x + 1 + 1\n", 30))), true)
}

func TestAFileWhoseFunctionsAreNotKnownIsTakenWholeOrNotAtAll(t *testing.T) {
	const jsx = "function f() {\n  return <p>Don't</p>\n}\n\nfunction g() {\n  return 1\n}\n\nfunction h() {\n  return 1\n}\n"
	v, s := viewOf("a.jsx", jsx)
	_, _, err := v.Apply(fences("^jsx\nfunction g() {\n  return 2\n}\n^"), nil, false)
	WantError(t, err, "only a part")
	whole := strings.Replace(jsx, "1", "2", 1)
	c, _, err := v.Apply(fences("^jsx\n"+whole+"^"), nil, false)
	Check(t, err)
	Equal(t, c[s], whole)
}

func TestAnExampleDoesNotTakeThePlaceOfAScriptsOwnStatements(t *testing.T) {
	const script = "\nif __name__ == '__main__':\n    serve(f)\n"
	v, s := viewOf("a.py", old+script)
	c, _, err := v.Apply(fences("^\n"+fixed+"\nif __name__ == '__main__':\n    print(f(3))\n^"), nil, false)
	Check(t, err)
	Equal(t, c[s], fixed+script)

	mended := old + strings.Replace(script, "(f)", "(f, 80)", 1)
	c, _, err = v.Apply(fences("^\n"+mended+"^"), nil, false)
	Check(t, err)
	Equal(t, c[s], mended)
}

func TestNeitherARemarkNorHalfAFileIsTakenForOne(t *testing.T) {
	v, _ := viewOf("a.md", "# A\n\nOne.\n")
	_, _, err := v.Apply("# A\n\nTwo, and", nil, true)
	WantError(t, err, "cut off")
	_, _, err = v.Apply("Done.", nil, false)
	WantError(t, err, "no code")
}
