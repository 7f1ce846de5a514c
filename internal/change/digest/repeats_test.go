package digest

import (
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestOnlyAFileWithNothingNewRepeats(t *testing.T) {
	var d Digest
	const old = "x = before(1)\n\nkept\n\ny = 1\n"
	for _, f := range [][2]string{
		{"first", "x = after(1)\n\nkept\n\ny = 1\n"},
		{"again", "x = after(1)\n\nkept\n\ny = 1\n"},
		{"more", "x = after(1)\n\nkept\n\ny = steal()\n"},
		{"spaced", "x = after(1)\n\nkept\n\ny  =  1\n"},
	} {
		d.Add(File{Name: f[0], Old: old, New: f[1]})
	}
	Equal(t, d.Repeats(), map[string]string{"again": "first"})
}
