package text

import "testing"

func TestHasUnseen(t *testing.T) {
	for content, want := range map[string]bool{
		"plain\tcafé\r\n": false, "👩\u200d💻 ❤\ufe0f\u200d🔥": false, "می\u200cخواهم": false,
		"a\u202eb": true, "a\u200bb": true, "a\u200db": true, "a\rb": true, "\x1b[8m": true, "\u3164": true, "\U000e0041": true, "❤\ufe0f\ufe0f": true,
	} {
		if got := HasUnseen([]byte(content)); got != want {
			t.Errorf("HasUnseen(%q) = %t", content, got)
		}
	}
}
