package fold

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
)

func TestLinesAreNumberedAsAnEditorWould(t *testing.T) {
	for _, s := range []string{"a\n\nb\n", "a\n\nb", "a\r\n\r\nb\r\n", "a\r\rb\r", "a\r\rb\n", "a\r\r\n\r\r\nb\r\r\n"} {
		Equal(t, slices.Collect(Lines(s)), []Line{{Number: 1, Text: "a"}, {Number: 2}, {Number: 3, Text: "b"}})
	}
	Equal(t, slices.Collect(Lines("1%\r9%\r\nok\n")), []Line{{Number: 1, Text: "1%"}, {Number: 1, Text: "9%"}, {Number: 2, Text: "ok"}})
}

func TestCompress(t *testing.T) {
	const retry = " WARN the database is not ready\n"
	code := "func a() {\n" + strings.Repeat("\tnext(theSameLongArgument);\n", 9) + "}\n"
	patch := "--- a/log\n+++ b/log\n@@ -1,3 +1,8 @@\n \n \n \n" + strings.Repeat("+10:00:01"+retry, 5)
	for _, c := range []struct{ content, kind, want string }{
		{"\ufeff{ \"a\": [1.0, \"b  c\"] }\n", JSON, `{"a":[1.0,"b  c"]}`},
		{"10:00:01" + retry + "10:00:02" + retry + "10:00:03" + retry + "10:00:04" + retry, Log, "10:00:01" + retry + "[2 more, at other times]\n10:00:04" + retry},
		{"10:00:01 status 200\n10:00:02 status 200\n10:00:03 status 500\n10:00:04 status 200\n", Log, ""},
		{"\x1b[31mfailed\x1b[0m \x1b]8;;file://a\x1b\\here\x1b]8;;\x07\x1b(B", ToolOutput, "failed here"},
		{strings.Repeat("all work and no play\r\n", 5) + "\r\n\r\n\r\nend", Text, "all work and no play\n[4 more of this line]\n\nend"},
		{"a\na\na\n", Text, ""},
		{code, Code, ""},
		{strings.Repeat("total += weight_of_the_item\n", 9), Code, ""},
		{strings.Repeat("turtle.forward(one_hundred)\n", 9), Code, ""},
		{"def f():\n" + strings.Repeat("    log(logging.INFO , 'a step')\n", 9), Code, ""},
		{"from a import b\n\n\n" + strings.Repeat("# all work and no play\n", 90), Code, ""},
		{patch, Code, ""},
	} {
		got := Compress(c.content, Auto)
		if c.want == "" {
			c.want = c.content
		}
		Equal(t, []string{got.ContentType, got.Data}, []string{c.kind, c.want})
	}
	for _, kind := range []string{Text, Log, ToolOutput} {
		Equal(t, Compress(patch, kind).Data, patch)
	}
	WantText(t, Compress("{", JSON).Warnings[0], "not JSON")
}

func TestFoldingAccountsForEveryLine(t *testing.T) {
	Seeded(t, "200")
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(rapid.SampledFrom([]string{"\n", "x\n", "10:00:01 a line of some length\n", "10:00:02 a line of some length\n"})).Draw(t, "lines")
		content, count := strings.Join(lines, ""), 0
		for line := range Runs(Lines(content), Untimed) {
			if count += max(line.Repeats, 1); line.Repeats == 0 {
				Equal(t, []any{line.Number, line.Text + "\n"}, []any{count, lines[count-1]})
			}
		}
		Equal(t, count, len(lines))
		Equal(t, Compress(content, Log).CompressedSize <= len(content), true)
	})
}

func TestCompressLeavesCodeThatLooksLikeALog(t *testing.T) {
	for _, code := range []string{
		"TIMES = [\n" + strings.Repeat("    \"00:00:00\",\n", 12) + "]\n", "RED = \"\x1b[31m\"\n",
		"steps:\n" + strings.Repeat("  - run: make all\n", 12), "FROM a\n" + strings.Repeat("RUN make all of it\n", 12),
	} {
		Equal(t, Compress(code, Auto).Data, code)
	}
}
