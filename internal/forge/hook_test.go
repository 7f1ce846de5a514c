package forge

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func deliver(t *testing.T, kind string, body []byte, signedWith string) (Event, error) {
	signature := hmac.New(sha256.New, []byte(signedWith))
	signature.Write(body)
	r := httptest.NewRequestWithContext(t.Context(), "POST", "/", bytes.NewReader(body))
	r.Header.Set("X-GitHub-Event", kind)
	r.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(signature.Sum(nil)))
	return ReadEvent(r, "secret", 1<<20)
}

func FuzzWebhooks(f *testing.F) {
	f.Add("pull_request", []byte(`{"action":"opened","repository":{"full_name":"a/b"},"pull_request":{"number":1,"head":{"sha":"ab"},"base":{"ref":"main"}}}`))
	f.Add("pull_request", []byte(`{"action":"closed","repository":{"full_name":"a/..b.git"},"pull_request":{"number":1}}`))
	f.Add("issue_comment", []byte(`{"action":"created","repository":{"full_name":"a/..git"},"issue":{"number":2,"pull_request":{}},"comment":{"body":"x","user":{"login":"c"}}}`))
	f.Fuzz(func(t *testing.T, kind string, body []byte) {
		_, err := deliver(t, kind, body, "another")
		WantError(t, err, "signature")
		e, err := deliver(t, kind, body, "secret")
		if err != nil || e.Kind == Other {
			return
		}
		name := e.Owner + "/" + e.Name // it becomes a part of addresses and of paths
		if e.Number < 1 || path.Clean(name) != name || strings.Count(name, "/") != 1 || strings.ContainsAny(name, "\\?#% \x00") {
			t.Fatalf("%+v", e)
		}
	})
}
