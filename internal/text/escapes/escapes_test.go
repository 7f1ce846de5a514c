package escapes

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func filtered(printed string, chunk int) string {
	var shown strings.Builder
	f := NewFilter(&shown)
	for part := range slices.Chunk([]byte(printed), chunk) {
		_, _ = f.Write(part)
	}
	return shown.String()
}

func TestOnlyDrawingPasses(t *testing.T) {
	const drawing = "é©日本\r\n\a\x1b[1;38;2;1;2;3m\x1b[2J\x1b[?1049h\x1b7\x1b(0\x1b]0;títle\a\x1b]8;;https://a.example\x1b\\\x1b]11;?\a\x1b[6n\x1b[22;0t"
	for _, dropped := range []string{
		"", "\x1b]52;c;?\a", "\x1b]52;c;QQ==\x1b\\", "\x1b]1337;File=:QQ==\a", "\x1b]50;?\a", "\x1b]0;a\u009cb\a", "\x1b[21t", "\x1b[020t", "\x1b[5i",
		"\x1bP$q\"q\x1b\\", "\x1bP+q6e616d65\x1b\\", "\x1b_Gt=f;QQ==\x1b\\", "\x1bkname\x1b\\", "\x05", "\x1bZ", "\x1b%@", "\u009b", "\u009d", "\x1b[2", "\xc2\x05", "\x9b", "\x9d", "\x1b[1;1;1;1;1;1*y", "\x1b[?2l", "\x1b[2h", "\x1b[?25;9001h",
	} {
		for _, chunk := range []int{1, 3, 1000} {
			Equal(t, filtered(drawing+dropped+"\x1b[m"+drawing, chunk), drawing+"\x1b[m"+drawing)
		}
	}
}

func TestDroppingNeverJoinsTheRestIntoASequence(t *testing.T) {
	parts := []string{"\x1b", "[", "]", "21", "t", "52;", "\x05", "\xc2", "\x9b", "\x9d", "\a", "\\", "P", "\x1b]7;x\a", "\x18", "0;", "m"}
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var printed string
		for range 8 {
			printed += parts[r.IntN(len(parts))]
		}
		shown := filtered(printed, 1+r.IntN(5))
		if Equal(t, filtered(shown, 100), shown); strings.Contains(shown, "\x1b[21t") || strings.Contains(shown, "\x1b]52") || strings.Contains(shown, "\u009b") {
			t.Fatalf("%q is shown as %q", printed, shown)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("é\x1b[1m\x1b]0;a\a\x1b]52;c;?\x1b\\\x1b[21t\xc2\x9b\x1bP+q\x1b\\\x05", uint8(3))
	f.Fuzz(func(t *testing.T, printed string, chunk uint8) {
		shown := filtered(printed, 1+int(chunk))
		Equal(t, filtered(shown, 100), shown)
		for _, harmful := range []string{"\x1b[21t", "\x1b]52", "\x1bP", "\x1b_", "\u009b", "\u009d", "\x05"} {
			if strings.Contains(shown, harmful) {
				t.Fatalf("%q is shown as %q", printed, shown)
			}
		}
	})
}
