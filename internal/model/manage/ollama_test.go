package manage

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	. "understudy/internal/dev/testkit"
)

func clientOf(t *testing.T, address string) *api.Client {
	u, err := url.Parse(address)
	Check(t, err)
	return api.NewClient(u, http.DefaultClient)
}

// ownOllama starts one with no models, since these tests delete them. It returns its address and its log.
func ownOllama(t *testing.T, env ...string) (address, logPath string) {
	NeedPrograms(t, "ollama")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	Check(t, free.Close())
	home := Dir(t)
	log, err := os.Create(home + "/log")
	Check(t, err)
	defer log.Close()
	cmd := exec.Command("ollama", "serve")
	cmd.Env, cmd.Stderr = append(env, "PATH="+os.Getenv("PATH"), "HOME="+home, "OLLAMA_NO_CLOUD=1", "OLLAMA_HOST="+free.Addr().String()), log
	Check(t, cmd.Start())
	t.Cleanup(func() {
		Check(t, cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait()
	})
	address = "http://" + free.Addr().String()
	eventually(t, func() bool { return clientOf(t, address).Heartbeat(t.Context()) == nil })
	return address, log.Name()
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatal("it never came to hold")
		}
	}
}

// ownRegistry serves the tests' real model as library/tiny:latest. The manifest of library/stuck never comes.
func ownRegistry(t *testing.T) (host string) {
	shown, err := clientOf(t, RealOllama(t)).Show(t.Context(), &api.ShowRequest{Model: os.Getenv("TEST_OLLAMA_MODEL")})
	Check(t, err)
	weights, err := os.ReadFile(regexp.MustCompile(`(?m)^FROM (.*)`).FindStringSubmatch(shown.Modelfile)[1])
	Check(t, err)
	mux := http.NewServeMux()
	blob := func(kind string, content []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(content))
		mux.HandleFunc("/v2/library/tiny/blobs/"+digest, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", r.URL.Path) // Ollama wants to be told where the bytes are
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		})
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, kind, digest, len(content))
	}
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":"application/vnd.docker.distribution.manifest.v2+json","config":%s,"layers":[%s]}`,
		blob("application/vnd.docker.container.image.v1+json", []byte(`{"model_format":"gguf","model_family":"llama","model_type":"135M","file_type":"Q8_0"}`)),
		blob("application/vnd.ollama.image.model", weights))
	mux.HandleFunc("/v2/library/tiny/manifests/latest", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, manifest) })
	mux.HandleFunc("/v2/library/stuck/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}
