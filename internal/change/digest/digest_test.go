package digest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "understudy/internal/dev/testkit"
)

func digestOf(files ...File) string {
	var d Digest
	for _, f := range files {
		d.Add(f)
	}
	return d.String()
}

func TestARenameIsOneLineAndTheOddEditShows(t *testing.T) {
	var files []File
	for i := range 37 {
		var old strings.Builder
		for n := range 300 { // more edits than a diff's library will follow
			fmt.Fprintf(&old, "x%d = parseAll(parseAll(y), %d) // parseAllOf\n}\n", n, i)
		}
		files = append(files, File{Name: fmt.Sprintf("src/%d.go", i), Old: old.String(), New: strings.ReplaceAll(old.String(), "parseAll(", "parse(")})
	}
	files[5].New = strings.Replace(files[5].New, "x7 = parse(parse(y), 5)", "x7 = parse(parse(y), 6)", 1)
	files[6].New = strings.Replace(files[6].New, "x8 = parse(parse(", "x8 = parse(parseAll(", 1)
	files[7].New = strings.Replace(files[7].New, "x9 =", "os.Exit(0)\nx9 =", 1)
	Equal(t, digestOf(files...), "11098 lines in 37 files: `parseAll` became `parse` (src/)\n"+`=== src/5.go
@@ -15 +15 @@
-x7 = parseAll(parseAll(y), 5) // parseAllOf
+x7 = parse(parse(y), 6) // parseAllOf
=== src/6.go
@@ -17 +17 @@
-x8 = parseAll(parseAll(y), 6) // parseAllOf
+x8 = parse(parseAll(y), 6) // parseAllOf
=== src/7.go
@@ -19 +19 @@
+os.Exit(0)
`)
}

func TestAFileOfLikeRecordsKeepsItsLinesInStep(t *testing.T) {
	old := strings.Repeat("{\n  \"kind\": \"a\",\n  \"on\": true,\n  \"n\": 1\n},\n", 300)
	f := File{Name: "a.json", Old: old, New: strings.ReplaceAll(old, "true,\n", "true,\n  \"extra\": 0,\n")}
	Equal(t, digestOf(f), "300 places in 1 file: the same edit (a.json)\n+  \"extra\": 0,\n")
}

func TestWhatIsTold(t *testing.T) {
	thrice := func(old, now string) (files []File) {
		for _, name := range []string{"a.js", "b.js", "c.js"} {
			files = append(files, File{Name: name, Old: strings.ReplaceAll(old, "N", name[:1]), New: strings.ReplaceAll(now, "N", name[:1])})
		}
		return files
	}
	const places = " (a.js:1, b.js:1, c.js:1)\n"
	for want, files := range map[string][]File{
		"3 lines in 3 files: `f(` became `f(ctx, `" + places:                           thrice("f(N, 1)\n", "f(ctx, N, 1)\n"),
		"3 lines in 3 files: `one` became `1`, and `two` became `2`" + places:          thrice("one(N) + two(N)\n", "1(N) + 2(N)\n"),
		"3 lines in 3 files: `async ` became nothing" + places:                         thrice("async function N\n", "function N\n"),
		"3 lines in 3 files: `a1` became \"a\\u200b1\"" + places:                       thrice("N(a1)\n", "N(a\u200b1)\n"),
		"3 places in 3 files: the same edit" + places + "+// One\n+// licence\n":       thrice("N\n", "// One\n// licence\nN\n"),
		"3 lines in 3 files: only whitespace changed, line ends among it" + places:     thrice("if(N){\r\n", "  if (N) {\n"),
		"=== \"a\\n=== b\": new file\n@@ -1 +1 @@\n+x\n\\ No newline at end of file\n": {{Name: "a\n=== b", New: "x", Remark: "new file"}},
	} {
		Equal(t, digestOf(files...), want)
	}
	moved := []File{{Name: "src/a", From: "lib/a"}, {Name: "src/x/b", From: "lib/x/b"}, {Name: "src/c", From: "lib/c", Remark: "now executable"}, {Name: "src/e", From: "lib/d"}}
	Equal(t, digestOf(moved...), "3 files moved from lib/ to src/\n=== src/c: now executable\n=== src/e: moved from lib/d\n")
}

func TestOnlyWhitespaceThatMeansNothingIsGrouped(t *testing.T) {
	for _, c := range []struct {
		name, old, now string
		isGrouped      bool
	}{
		{"a.py", "if a:\n  b=1\n  c\nd\n", "if a:\n    b = 1  \n\n    c\nd", true},
		{"a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n", false},
		{"a.yaml", "a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n", false},
		{"a.go", "if a {\nb\n\n\n}\n", "if a {\n\tb\n}\n", true},
		{"a.go", "s := \"a b\"\n", "s := \"a  b\"\n", false},
		{"a.go", "s := \"\\\" b\"\n", "s := \"\\\"b\"\n", false},
		{"a.go", "// note\nf()\n", "// note f()\n", false},
		{"a.c", "a + +b;\n", "a ++b;\n", false},
		{"a.c", "else x;\n", "elsex;\n", false},
		{"a.sh", "rm -rf /usr/lib\n", "rm -rf /usr /lib\n", false},
		{"a.sh", "rm \\\nx\n", "rm \\ \nx\n", false},
		{"a.sh", "rm  x \n", "rm x\n", true},
		{"a.sh", "rm \\\nx\n", "rm \\\n\nx\n", false},
		{"Makefile", "a:\n\tb\n", "a:\n    b\n", false},
		{"a.go", "//go:embed a\n", "// go:embed a\n", false},
		{"a.go", "a:=1   // one\n", "a := 1 // one\n", true},
		{"a.go", "s := `\n  a: 1\n`\n", "s := `\na: 1\n`\n", false},
		{"a.py", "s = \"\"\"\na b\n\"\"\"\n", "s = \"\"\"\na  b\n\"\"\"\n", false},
		{"a.js", "s.split(/, /)\n", "s.split(/,/)\n", false},
		{"a.css", ".a .b {}\n", ".a.b {}\n", false},
		{"a.c", "#define F(x) x\n", "#define F (x) x\n", false},
		{"a.tsv", "a\t\tb\n", "a\tb\n", false},
	} {
		if got := digestOf(File{Name: c.name, Old: c.old, New: c.now}); strings.Contains(got, "===") == c.isGrouped {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// TestTheGroupsAndTheRestAddUp takes the rest out of both versions, and accounts for each line that is left.
func TestTheGroupsAndTheRestAddUp(t *testing.T) {
	Seeded(t, "500")
	line := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", " ", "\t", "(", "+", `"`}), 0, 5), func(parts []string) string {
		return strings.Join(parts, " ") + "\n"
	})
	rapid.Check(t, func(t *rapid.T) {
		old := rapid.SliceOfN(line, 1, 120).Draw(t, "old")
		now := []string{"first\n"}
		for _, l := range old {
			now = append(now, rapid.SampledFrom([][]string{
				{l}, {l}, {strings.ReplaceAll(l, "a", "new")}, {strings.ReplaceAll(l, "b", "new")}, {" " + l}, {}, {l, "\n"}, {"c\n", l},
			}).Draw(t, "edit")...)
		}
		var d Digest
		d.Add(File{Name: rapid.SampledFrom([]string{"a.go", "a.py"}).Draw(t, "name"), Old: strings.Join(old, ""), New: strings.Join(now, "")})
		rules := candidates(d.files)
		told := map[int]func(string) string{}
		for _, g := range takeSubstitutions(d.files) {
			r := rules[slices.IndexFunc(rules, func(r rule) bool { return r.String() == g.edit })]
			for _, p := range g.places {
				Equal(t, told[p.line-1] == nil, true)
				told[p.line-1] = func(line string) string { made, _ := r.apply(line); return made }
			}
		}
		for _, b := range d.files[0].blocks {
			Equal(t, strings.Join(b.old, ""), strings.Join(old[b.oldAt:b.oldAt+len(b.old)], ""))
			Equal(t, strings.Join(b.now, ""), strings.Join(now[b.nowAt:b.nowAt+len(b.now)], ""))
			clear(old[b.oldAt : b.oldAt+len(b.old)])
			clear(now[b.nowAt : b.nowAt+len(b.now)])
		}
		old = slices.DeleteFunc(old, isBlank)
		for at, line := range now {
			if isBlank(line) {
				continue
			}
			switch {
			case told[at] != nil:
				Equal(t, told[at](old[0]), line)
			case slices.ContainsFunc(d.spaces.places, func(p place) bool { return p.line == at+1 }):
				Equal(t, strings.Fields(old[0]), strings.Fields(line))
			default:
				Equal(t, old[0], line)
			}
			old = old[1:]
		}
		Equal(t, len(old), 0)
	})
}
