package edit

import (
	"strings"
	"testing"

	"understudy/internal/text"
)

func FuzzHunks(f *testing.F) {
	f.Add("\ufeffif {\r\n\told\r\n}", "<<<<<<< SEARCH\n    old\n=======\n    new\n>>>>>>> REPLACE\n")
	f.Add("a\na\n", "```\n<<<<<<< SEARCH\n=======\nb\n>>>>>>> REPLACE\n<<<<<<< SEARCH\na\n")
	f.Fuzz(func(t *testing.T, content, reply string) {
		for _, name := range []string{"a.md", "a.py"} {
			_, _ = File{Name: name, Old: content}.FromReply(reply) // it must only not panic
		}
		hunks, err := ParseHunks(reply)
		if err != nil {
			return
		}
		edited, fuzzy, err := Apply(content, hunks)
		if err == nil && (fuzzy > len(hunks) || strings.HasPrefix(content, text.BOM) && !strings.HasPrefix(edited, text.BOM)) {
			t.Fatalf("%q became %q, by %d fuzzy hunks", content, edited, fuzzy)
		}
	})
}
