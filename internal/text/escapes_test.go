package text_test

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/text"
)

func TestStripEscapesKeepsTheText(t *testing.T) {
	for given, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m\tédition 世界\r\n":       "FAIL\tédition 世界\r\n",
		"\x1b]8;;https://a.example\alink\x1b]8;;\a\n": "link\n",
		"cut \x1b]0;a title\nthe next line\n":         "cut \nthe next line\n",
		"\x1b[32mok\x1b[0m caf\x9d in Latin-1":        "ok caf\uFFFD in Latin-1",
	} {
		Equal(t, text.StripEscapes(given), want)
	}
}
