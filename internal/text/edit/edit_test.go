package edit

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestApply(t *testing.T) {
	for _, c := range []struct{ content, search, replace, want string }{
		{"a\nb\n", "b", "c", "a\nc\n"},
		{"\ufeffa\r\nb\r\n", "a\nb\n", "c\nd\n", "\ufeffc\r\nd\r\n"},
		{"a  \nb\n", "a\nb", "c", "c\n"},
		{"caf\xe9\n$1 (a)\n", "$1 (a)", "$2", "caf\xe9\n$2\n"},
		{"a", "", "b\n", "a\nb"},
		{"a\nb", "b\n", "c\n", "a\nc"},
		{"a\nb\n", "b\n", "c", "a\nc\n"},
		{"a\nb", "b", "b\n", "a\nb\n"},
		{"\ufeff  a\n", "a\n", "b\nc\n", "\ufeff  b\n  c\n"},
		{"f {\n\tif {\n\t\ta\n\t}\n}\n", "    if {\n        a\n", "    if {\n        b\n        c\n", "f {\n\tif {\n\t\tb\n\t\tc\n\t}\n}\n"},
		{"all:\n\ta\n", "", "b:\n    b\n", "all:\n\ta\nb:\n\tb\n"},
		{"class A:\r\n    def f():\r\n        a\r\n", "def f():\n    a\n", "def f():\n    b\n", "class A:\r\n    def f():\r\n        b\r\n"},
		{"f {\n\ta\n}\n", "", "y = `\n  b\n`\n", "f {\n\ta\n}\ny = `\n  b\n`\n"},
		{"A = \\\n  b\n", "", "c:\n\td\n", "A = \\\n  b\nc:\n\td\n"},
		{"if:\n  a\n  b\n", "a\n  b", "c\n  d", "if:\n  c\n  d\n"},
		{"if:\n\ta\n", "\ta\n", "    a\n", "if:\n    a\n"},
		{"a\r\nb\nc\r\nd\r\n", "a\nb\nc\n", "A\nb\nC\n", "A\r\nb\nC\r\nd\r\n"},
		{"a\nb\r\nc\nd\n", "a\nb\nc\n", "A\nb\nC\n", "A\nb\r\nC\nd\n"},
	} {
		got, _, err := Apply(c.content, []Hunk{{c.search, c.replace}})
		Check(t, err)
		Equal(t, got, c.want)
	}
	const content = "one\nif a:\n  b()\n  c()\ntwo\none\nend\n"
	for want, hunk := range map[string]Hunk{
		"line 1 and again at line 6; include more of the lines around it. The nearest lines are:\none\nif a:\n…\ntwo\none\nend": {"one", "x"},
		"not in the file; copy the text exactly. The nearest lines are:\n  b()\n  c()\ntwo":                                     {"c(1)", "x"},
		"indented differently": {"if a:\nb()\n", "x"},
		"is left out":          {"two", "# ... existing code ..."},
	} {
		_, _, err := Apply(content, []Hunk{{"end", "end"}, hunk})
		WantError(t, err, "edit 2", want)
	}
	for _, search := range []string{"step()\nstep()\n", "step()\nstep()", "step() \nstep()\n", "  step()\n  step()\n"} {
		_, _, err := Apply("step()\nstep()\nstep()\n", []Hunk{{search, "x\n"}})
		WantError(t, err, "line 1 and again at line 2")
	}
	_, fuzzy, err := Apply(content, []Hunk{{"two", "2"}, {"2 \n", "3\n"}})
	Check(t, err)
	Equal(t, fuzzy, 1)
}

func TestConform(t *testing.T) {
	Equal(t, Conform("\ufeffa\r\n", "b\nc"), "\ufeffb\r\nc\r\n")
	Equal(t, Conform("", "b\n"), "b\n")
	Equal(t, Conform("a\r\nb\nc\r\n", "a\nb\nd\n"), "a\r\nb\nd\r\n")
	Equal(t, Conform("a\n\tb", "a\n    c\n        d\n"), "a\n\tc\n\t\td")
	Equal(t, Conform("a\n  b\n", "a\n\tc\n"), "a\n  c\n")
	Equal(t, Conform("a\n\tb\n", "a\n    b\n"), "a\n    b\n")
}

func TestParseHunks(t *testing.T) {
	const block = "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n"
	hunks, err := ParseHunks("Here:\n" + block + block)
	Check(t, err)
	Equal(t, hunks, []Hunk{{"a\n", "b\n"}, {"a\n", "b\n"}})
	_, err = ParseHunks("<<<<<<< SEARCH\nTitle\n=======\na\n=======\nb\n>>>>>>> REPLACE")
	WantError(t, err, "two lines of =======")
	_, err = ParseHunks(block + "<<<<<<< SEARCH\na\n=======\nb")
	WantError(t, err, "edit 2 is unfinished")
}

func TestLinesAreNotFoundInsideOthers(t *testing.T) {
	_, _, err := Apply("total_count = 0\nx = 1\n", []Hunk{{Search: "count = 0\n"}})
	WantError(t, err, "not in the file")
	got, _, err := Apply("    x = 1  \n    # x = 1\n", []Hunk{{Search: "x = 1\n", Replace: "x = 2\n"}})
	Check(t, err)
	Equal(t, got, "    x = 2\n    # x = 1\n")
}

func TestHalfAnEditIsRefused(t *testing.T) {
	_, err := ParseHunks("<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\nSEARCH\nc\n=======\nd\n>>>>>>> REPLACE\n")
	WantError(t, err, "edit 2 does not start")
	_, _, err = script.FromEdits([]Hunk{{Search: script.Old, Replace: "```python\npass\n```\n"}})
	WantError(t, err, "code fence")
}
