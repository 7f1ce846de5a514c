package guest

import (
	"bytes"
	"io"
	"testing"

	. "understudy/internal/dev/testkit"
)

func FuzzWhatAGuestSays(f *testing.F) {
	for _, seed := range []reply{{Stdout: []byte("12"), Done: true}, {Err: "no", NotExist: true, Done: true}, {Code: 1, Lookups: []string{"a"}}} {
		var framed bytes.Buffer
		Check(f, writeMessage(&framed, seed))
		f.Add(framed.Bytes())
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		content, err := dialLiar(t, func(w io.Writer) { _, _ = w.Write(said) }).ReadFile(t.Context(), "/file", 4)
		if err == nil && len(content) > 4 {
			t.Fatalf("%q is past the limit", content)
		}
	})
}
