package ollamasite

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"understudy/internal/text/lazy"
)

// manifest is a model's layers, or a list of manifests with one for each of Ollama's runners.
// Ollama's own type is not used, since it makes a folder in the user's home as it is decoded.
type manifest struct {
	Config    struct{ Size int64 }
	Layers    []struct{ Size int64 }
	Manifests []manifest

	// Of an entry in a list, which may have a digest in place of its layers.
	Runner string
	Digest string
}

const manifestTypes = "application/vnd.ollama.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"

var digestForm = lazy.Compile(`^sha256:[0-9a-f]{64}$`)

// Size returns the bytes that a pull of one tag downloads, on a machine like this one.
func (r Registry) Size(ctx context.Context, name, tag string) (int64, error) {
	repo, err := repository(name)
	if err != nil {
		return 0, err
	}
	m, err := r.manifest(ctx, repo+"/manifests/"+tag)
	if err != nil {
		return 0, err
	}
	if m.Manifests != nil {
		m = m.entryFor(runtime.GOOS + "/" + runtime.GOARCH)
	}
	if m.Layers == nil && digestForm.MatchString(m.Digest) {
		if m, err = r.manifest(ctx, repo+"/blobs/"+m.Digest); err != nil {
			return 0, err
		}
	}
	if m.Layers == nil {
		return 0, fmt.Errorf("the manifest of %s names no weights for a runner that understudy knows", tag)
	}
	size := m.Config.Size
	for _, layer := range m.Layers {
		size += layer.Size
	}
	return size, nil
}

func (r Registry) manifest(ctx context.Context, path string) (m manifest, err error) {
	body, err := get(ctx, strings.TrimRight(r.API, "/")+"/v2/"+path, http.Header{"Accept": {manifestTypes}})
	if err != nil {
		return m, err
	}
	if json.Unmarshal(body, &m) != nil {
		return m, fmt.Errorf("the manifest at %s is not JSON", path)
	}
	return m, nil
}

// entryFor returns the entry of a list that Ollama pulls on a platform, or the zero manifest.
func (m manifest) entryFor(platform string) manifest {
	preferred := []string{"llamacpp", "ggml", "mlx"}
	if platform == "darwin/arm64" {
		preferred = []string{"mlx", "llamacpp", "ggml"}
	}
	for _, runner := range preferred {
		for _, entry := range m.Manifests {
			if strings.EqualFold(entry.Runner, runner) {
				return entry
			}
		}
	}
	return manifest{}
}
