package edit

import (
	"testing"

	. "understudy/internal/testkit"
)

func TestApply(t *testing.T) {
	for _, c := range []struct{ content, search, replace, want string }{
		{"a\nb\n", "b", "c", "a\nc\n"},
		{"\ufeffa\r\nb\r\n", "a\nb\n", "c\nd\n", "\ufeffc\r\nd\r\n"},
		{"a  \nb\n", "a\nb", "c", "c\n"},
		{"caf\xe9\n$1 (a)\n", "$1 (a)", "$2", "caf\xe9\n$2\n"},
		{"a", "", "b\n", "a\nb\n"},
		{"a\nb", "b\n", "c\n", "a\nc\n"},
	} {
		got, err := Apply(c.content, []Hunk{{c.search, c.replace}})
		Check(t, err)
		Equal(t, got, c.want)
	}
	_, err := Apply("a\nb\na\n", []Hunk{{"b", "c"}, {"a", "c"}})
	WantError(t, err, "edit 2", "line 1 and again at line 3")
	_, err = Apply("a\n", []Hunk{{"b", "c"}})
	WantError(t, err, "not in the file")
}

func TestConform(t *testing.T) {
	Equal(t, Conform("\ufeffa\r\n", "b\nc\r\n"), "\ufeffb\r\nc\r\n")
	Equal(t, Conform("", "b\n"), "b\n")
}

func TestParseHunks(t *testing.T) {
	const block = "<<<<<<< SEARCH\na\n=======\nb\n=======\n>>>>>>> REPLACE\n"
	hunks, err := ParseHunks("Here:\n" + block + block)
	Check(t, err)
	Equal(t, hunks, []Hunk{{"a\n", "b\n=======\n"}, {"a\n", "b\n=======\n"}})
	_, err = ParseHunks(block + "<<<<<<< SEARCH\na\n=======\nb")
	WantError(t, err, "edit 2 is unfinished")
}
