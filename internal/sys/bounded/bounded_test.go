package bounded_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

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

func FuzzJSONIsReadAsJSON(f *testing.F) {
	for _, seed := range []string{
		`{"url":"http:\/\/h\/v1","face":"\ud83d\ude00","del":"` + "\x7f\u0085\u2028" + `"}`, "\t{\r\n\t\"a\"\n:\n[1 , 2.5e3,-0,null,true]\n}\t",
		`{"` + strings.Repeat("k", 2000) + `": {}, "<<": [], "yes": "1"}`, `"a"`, `[1E+2, 1e2]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		var want, got, again any
		var doc yaml.Node
		if json.Unmarshal([]byte(content), &want) != nil || !utf8.ValidString(content) {
			t.Skip()
		}
		if Check(t, bounded.NewYAMLDecoder([]byte(content)).Decode(&doc)); bounded.YAML(&doc) != nil { // a key is repeated
			t.Skip()
		}
		Check(t, doc.Decode(&got))
		written, err := json.Marshal(got)
		Check(t, errors.Join(err, json.Unmarshal(written, &again)))
		Equal(t, again, want)
	})
}
