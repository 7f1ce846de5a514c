package strength

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/internal/project/testrun"
	"understudy/internal/text"
)

// altered returns each version of the line that a change adds in place of @.
func altered(name, file, added string) (lines []string) {
	at := strings.Count(file[:strings.Index(file, "@")], "\n")
	was, now := strings.Replace(file, "@", "old()", 1), strings.Replace(file, "@", added, 1)
	for _, a := range inOrder(hunksOf(File{name, []byte(was), []byte(now)})) {
		lines = append(lines, strings.TrimSpace(strings.Split(string(a.content()), "\n")[at]))
	}
	return lines
}

func TestHowALineIsAltered(t *testing.T) {
	const inGo, inPython, inBraces = "package a\nfunc f() {\n\t@\n}\n", "def f():\n    @\n", "function f() {\n  @\n}\n"
	for _, c := range []struct{ name, file, added, want string }{
		{"a.go", "package a\nfunc f() {\n\t@\n\t}\n}\n", `if n := g("<"); n<9 {`, `if n := g("<"); false && (n<9) { | if n := g("<"); true || (n<9) { | if n := g("<"); n<=9 { | if n := g("<"); n<10 {`},
		{"a.go", inGo, "n := *p - v2 // 1 + 1", "n := *p + v2 // 1 + 1"},
		{"a.go", inGo, "n++", "}"},
		{"a.py", inPython, "return a and 0.5", "pass | return a or 0.5 | return a and 1.500"},
		{"a.py", text.BOM + "def f():\r\n    @\r\n", "x = True", "pass | x = False"},
		{"a.ts", inBraces, "if (g(a) === b) h();", "if (false && (g(a) === b)) h(); | if (true || (g(a) === b)) h(); | if (g(a) !== b) h();"},
		{"a.rs", "fn f() {\n    @\n}\n", "v.push(Vec::<u8>::new());", ";"},
	} {
		Equal(t, strings.Join(altered(c.name, c.file, c.added), " | "), "old() | "+c.want)
	}
}

func TestWhatNoTestCouldSeeIsLeftAlone(t *testing.T) {
	for _, f := range []File{
		{"a.py", []byte("def f():\n    return 1\n"), []byte("import os\n\ndef f():\n    \"\"\"Gives\n    1.\"\"\"\n    return 1  # one\n")},
		{"a.rb", []byte("puts 1\n"), []byte("# one\nputs 1\n")},
		{"a.rs", []byte("fn f() {}\n"), []byte("fn f() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert!(1 < 2); }\n}\n")},
	} {
		Equal(t, fmt.Sprint(f.Path, len(hunksOf(f))), f.Path+"0")
	}
}

func TestItSaysWhatTheTimeDidNotReach(t *testing.T) {
	files, runs := []File{{"a.js", []byte("f(1);\n"), []byte("f(2);\n")}, {"b.js", nil, []byte("g(3);\nh();\n")}}, 0
	check := Probe{Run: func(ctx context.Context, _ Version) (*testrun.Observed, error) {
		if runs++; runs == 1 {
			return &testrun.Observed{}, nil
		}
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	measured, err := Measure(t.Context(), files, []Probe{check}, 50*time.Millisecond, nil)
	Check(t, err)
	Equal(t, measured.Lines(), []string{
		"unproven: a.js:1: the check still passes with this edit taken back",
		"not reached: b.js:1-2: the time ran out, with 2 of 2 versions left",
		"strength: the check caught 0 of 1 altered versions; 0 more did not compile",
	})
	check.Run = func(context.Context, Version) (*testrun.Observed, error) { return nil, errors.New("no container") }
	_, err = Measure(t.Context(), files, []Probe{check}, time.Minute, nil)
	WantError(t, err, "no container")
}
