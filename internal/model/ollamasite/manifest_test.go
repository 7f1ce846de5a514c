package ollamasite

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestAListIsSizedByTheEntryThatIsPulled(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a1", 32)
	files := map[string]string{
		"manifests/listed":  `{"manifests":[{"runner":"ggml","layers":[{"size":1}]},{"runner":"llamacpp","digest":"` + digest + `"}]}`,
		"manifests/inline":  `{"manifests":[{"runner":"ggml","config":{"size":2},"layers":[{"size":40}]}]}`,
		"manifests/unknown": `{"manifests":[{"runner":"other","layers":[{"size":1}]}]}`,
		"manifests/astray":  `{"manifests":[{"runner":"ggml","digest":"../manifests/inline"}]}`,
		"blobs/" + digest:   `{"config":{"size":7},"layers":[{"size":5000}]}`,
	}
	r := serve(t, func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.Header.Get("Accept"), "application/vnd.ollama.manifest.list.v2+json") {
			fmt.Fprint(w, files[strings.TrimPrefix(req.URL.Path, "/v2/library/m/")])
		}
	})
	for tag, want := range map[string]int64{"listed": 5007, "inline": 42} {
		size, err := r.Size(t.Context(), "m", tag)
		Check(t, err)
		Equal(t, size, want)
	}
	for _, tag := range []string{"unknown", "astray"} {
		_, err := r.Size(t.Context(), "m", tag)
		WantError(t, err, "names no weights")
	}
	both := manifest{Manifests: []manifest{{Runner: "mlx"}, {Runner: "ggml"}}}
	Equal(t, both.entryFor("darwin/arm64").Runner, "mlx")
	Equal(t, both.entryFor("linux/arm64").Runner, "ggml")
}
