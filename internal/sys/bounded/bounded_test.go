package bounded_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/internal/sys/bounded"
)

func TestAReplyIsWholeOrAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2048)) }))
	defer server.Close()
	read := func(limit bounded.Replies) (int, error) {
		answer, err := (&http.Client{Transport: limit}).Get(server.URL)
		Check(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		return len(body), err
	}
	size, err := read(2048)
	Equal(t, []any{size, err}, []any{2048, nil})
	size, err = read(1024)
	WantError(t, err, "past the limit of 1KiB")
	Equal(t, size, 1024)
}

func TestGlobs(t *testing.T) {
	for _, fine := range []string{"", "**/*.{a,b{c,d}}", strings.Repeat("{0,1,2,3,4,5,6,7,8,9}", 3), strings.Repeat(`\{,\}`, 40), "a,b[}]"} {
		Check(t, bounded.Glob(fine))
	}
	for glob, why := range map[string]string{
		strings.Repeat("{,}", 10): "1000 globs", "{a," + strings.Repeat("{,}", 900) + "}": "1000 globs", "[{]" + strings.Repeat("{,}", 40): "1000 globs",
		strings.Repeat("a", 5000): "4096 bytes", "{a": "not a valid glob",
	} {
		WantError(t, bounded.Glob(glob), why)
	}
}

func TestYAML(t *testing.T) {
	var got struct{ A int }
	Check(t, bounded.UnmarshalYAML("", &got))
	Check(t, bounded.UnmarshalYAML("a: 1\nb: {a: 2}", &got))
	Equal(t, got.A, 1)
	WantError(t, bounded.UnmarshalYAML("b:\n- c: 1\n  c: 2", &got), `line 3: the key "c" is already defined at line 2`)
	WantError(t, bounded.UnmarshalYAML(strings.Repeat("a: 1\n", 20_000), &got), "1000 keys")
}
