package text

import (
	"testing"

	. "understudy/internal/testkit"
)

func TestCutsKeepCharactersWhole(t *testing.T) {
	Equal(t, Head("a文b", 3), "a")
	Equal(t, Tail("a文b", 3), "b")
	Equal(t, Shorten("a文b", 4), "a文…")
	Equal(t, Shorten("a文b", 5), "a文b")
}

func TestPrintable(t *testing.T) {
	Equal(t, Printable("é\t\x1b[2J\r\u009b\u202e\xff\n"), "é\t"+`\x1b[2J\r\u009b\u202e\xff`+"\n")
	Equal(t, OneLine("a\nb"), `a\nb`)
}

func TestCount(t *testing.T) {
	Equal(t, Count(1, "file")+", "+Count(2, "file"), "1 file, 2 files")
}

func TestFenced(t *testing.T) {
	Equal(t, Fenced("a\n````\nb\n"), "`````\na\n````\nb\n`````")
}
