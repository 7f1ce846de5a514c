package text_test

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/text"
)

func TestCutsKeepCharactersWhole(t *testing.T) {
	Equal(t, text.Head("a文b", 3), "a")
	Equal(t, text.Tail("a文b", 3), "b")
	Equal(t, text.Shorten("a文b", 4), "a文…")
	Equal(t, text.Shorten("a文b", 5), "a文b")
}

func TestPrintable(t *testing.T) {
	Equal(t, text.Printable("é\t\x1b[2J\r\u009b\u202e\xff\n"), "é\t"+`\x1b[2J\r\u009b\u202e\xff`+"\n")
	Equal(t, text.OneLine("a\nb"), `a\nb`)
}

func TestCount(t *testing.T) {
	Equal(t, text.Count(1, "file")+", "+text.Count(2, "file"), "1 file, 2 files")
}

func TestFenced(t *testing.T) {
	Equal(t, text.Fenced("a\n````\nb\n"), "`````\na\n````\nb\n`````")
}
