package discover

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"understudy/internal/config"
)

// Backend is a server that answered.
type Backend struct {
	Kind      string   `json:"kind"`
	Label     string   `json:"label"`
	Host      string   `json:"host"`
	Port      int      `json:"port"`
	API       string   `json:"api"` // a type of provider, or none
	Chat      bool     `json:"chat"`
	Models    []string `json:"models"`
	LatencyMs float64  `json:"latency_ms"`
	BaseURL   string   `json:"base_url"`
}

func (b Backend) String() string {
	return fmt.Sprintf("%s (%s)", b.Label, net.JoinHostPort(b.Host, strconv.Itoa(b.Port)))
}

// kind is a program, known by a key in the JSON that it serves at a path. The port tells apart those with OpenAI's API.
type kind struct {
	name, label string
	port        int
	api         string
	path, key   string
}

var (
	ollama     = kind{"ollama", "Ollama", 11434, config.Ollama, "/api/tags", "models"}
	compatible = kind{"openai", "OpenAI-compatible server", 0, config.OpenAI, "/v1/models", "data"}
	kinds      = []kind{
		ollama, compatible.as("lmstudio", "LM Studio", 1234), compatible.as("localai", "LocalAI or llama.cpp", 8080), compatible.as("vllm", "vLLM", 8000),
		compatible.as("jan", "Jan", 1337), compatible.as("koboldcpp", "KoboldCpp", 5001), compatible.as("textgenui", "Text generation web UI", 5000),
		{"openwebui", "Open WebUI", 3000, "none", "/api/config", "features"},
		{"comfyui", "ComfyUI", 8188, "none", "/system_stats", "devices"},
		{"qdrant", "Qdrant", 6333, "none", "/collections", "result"},
	}
)

func (k kind) as(name, label string, port int) kind {
	k.name, k.label, k.port = name, label, port
	return k
}

// client takes no proxy and follows no redirect, either of which would reach another host.
var client = &http.Client{
	Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: time.Second}).DialContext},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Probe returns what answers at an address, or nil.
func Probe(ctx context.Context, host string, port int) *Backend {
	tries := []kind{ollama, compatible}
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.port == port }); i >= 0 {
		tries = []kind{kinds[i]}
	}
	base := "http://" + net.JoinHostPort(host, strconv.Itoa(port))
	for _, k := range tries {
		began := time.Now()
		answer, err := get(ctx, base+k.path)
		if err != nil {
			return nil
		} else if answer[k.key] == nil {
			continue
		}
		b := &Backend{k.name, k.label, host, port, k.api, k.api != "none", []string{}, float64(time.Since(began).Microseconds()/100) / 10, base}
		var listed []struct{ ID, Name string }
		if b.Chat && json.Unmarshal(answer[k.key], &listed) != nil {
			continue
		}
		for _, m := range listed {
			if k.api == config.Ollama {
				m.ID = m.Name
			}
			b.Models = append(b.Models, m.ID)
		}
		return b
	}
	return nil
}

// get fails only if nothing answers.
func get(ctx context.Context, url string) (answer map[string]json.RawMessage, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(resp.Body, 4<<20)).Decode(&answer) // or else it is some other program
	}
	return answer, nil
}
