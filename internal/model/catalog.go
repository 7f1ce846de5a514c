package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	ollamamodel "github.com/ollama/ollama/types/model"
	"golang.org/x/sync/errgroup"
)

// Installed is a model that a server has. Of one with OpenAI's API, little but the name is known.
type Installed struct {
	ID            string    `json:"id"`
	SizeBytes     int64     `json:"sizeBytes,omitempty"`
	ParameterSize string    `json:"parameterSize,omitempty"`
	Quantization  string    `json:"quantization,omitempty"`
	ContextLength int       `json:"contextLength,omitempty"`
	Capabilities  []string  `json:"capabilities,omitempty"`
	ModifiedAt    time.Time `json:"modifiedAt,omitzero"`
	Cloud         bool      `json:"cloud,omitempty"` // Ollama forwards its prompts
	Error         string    `json:"error,omitempty"` // why its details are missing

	Digest string `json:"-"`
	shape  shape
}

var notForChat = regexp.MustCompile(`(?i)embed|rerank|whisper|\b(tts|bge|e5|minilm)\b`)

// MayChat guesses from a name, for a server that tells no more.
func MayChat(name string) bool { return !notForChat.MatchString(name) }

// Same reports whether two names are of one model, as "name" and "name:latest" are.
func Same(a, b string) bool { return Canonical(a) == Canonical(b) }

// Canonical returns the one name that all of a model's names come to.
func Canonical(name string) string {
	if name = strings.TrimSpace(name); ollamamodel.ParseName(name).IsValid() {
		name = ollamamodel.ParseName(name).DisplayShortest()
	}
	return strings.TrimSuffix(strings.ToLower(name), ":latest")
}

// List returns a provider's models, the newest first.
func List(ctx context.Context, p Provider) ([]Installed, error) {
	ctx, cancel := withLookupTimeout(ctx)
	defer cancel()
	if p = p.native(ctx); p.Type == Ollama {
		m, err := newOllama(p)
		if err != nil {
			return nil, err
		}
		return m.installed(ctx)
	}
	m, err := newCompatible(p)
	if err != nil {
		return nil, err
	}
	listed, err := m.list(ctx)
	all := []Installed{}
	for _, one := range listed {
		all = append(all, Installed{ID: one.ID, ContextLength: one.Context})
	}
	return all, err
}

func (m *ollama) installed(ctx context.Context) ([]Installed, error) {
	listed, err := m.client.List(ctx)
	if err != nil {
		return nil, m.explain(ctx, "", err)
	}
	all := make([]Installed, len(listed.Models))
	var group errgroup.Group
	group.SetLimit(4)
	for i, one := range listed.Models {
		all[i] = Installed{
			ID: one.Name, SizeBytes: one.Size, ParameterSize: one.Details.ParameterSize, Quantization: one.Details.QuantizationLevel,
			ModifiedAt: one.ModifiedAt, Cloud: one.RemoteHost != "" || HasCloudTag(one.Name), Digest: one.Digest,
		}
		group.Go(func() error {
			if !all[i].Cloud { // Ollama would ask its cloud
				m.detail(ctx, &all[i])
			}
			return nil
		})
	}
	_ = group.Wait() // each has kept its own error
	slices.SortStableFunc(all, func(a, b Installed) int { return b.ModifiedAt.Compare(a.ModifiedAt) })
	return all, nil
}

func (m *ollama) detail(ctx context.Context, one *Installed) {
	shown, err := m.client.Show(ctx, &api.ShowRequest{Model: one.ID})
	if err != nil {
		one.Error = m.explain(ctx, one.ID, err).Error()
		return
	}
	one.shape, one.Cloud = shape(shown.ModelInfo), shown.RemoteHost != ""
	one.ContextLength = one.shape.number("context_length")
	for _, c := range shown.Capabilities {
		one.Capabilities = append(one.Capabilities, string(c))
	}
}

// Admin manages the models of an Ollama.
type Admin struct{ m *ollama }

// Manage fails for a server of another kind.
func Manage(ctx context.Context, p Provider) (Admin, error) {
	if p = p.native(ctx); p.Type != Ollama {
		return Admin{}, fmt.Errorf("the provider %q is not an Ollama, and its API cannot manage models; download_model fetches one for such a server", p.Name)
	}
	m, err := newOllama(p)
	return Admin{m}, err
}

// Loaded is a model in memory.
type Loaded struct {
	ID            string    `json:"id"`
	SizeBytes     int64     `json:"sizeBytes"`
	Processor     string    `json:"processor"`
	ContextLength int       `json:"contextLength"`
	ExpiresAt     time.Time `json:"expiresAt"`
}

// Loaded lists the models in memory.
func (a Admin) Loaded(ctx context.Context) ([]Loaded, error) {
	ctx, cancel := withLookupTimeout(ctx)
	defer cancel()
	running, err := a.m.client.ListRunning(ctx)
	if err != nil {
		return nil, a.m.explain(ctx, "", err)
	}
	all := []Loaded{}
	for _, one := range running.Models {
		processor := "100% CPU"
		if onGPU := one.SizeVRAM * 100 / max(one.Size, 1); onGPU >= 100 {
			processor = "100% GPU"
		} else if one.SizeVRAM > 0 {
			processor = fmt.Sprintf("%d%%/%d%% CPU/GPU", 100-onGPU, onGPU)
		}
		all = append(all, Loaded{one.Name, one.Size, processor, one.ContextLength, one.ExpiresAt})
	}
	return all, nil
}

// Unload asks for a model's memory to be freed, which happens once its calls have ended.
func (a Admin) Unload(ctx context.Context, name string) error {
	ctx, cancel := withLookupTimeout(ctx)
	defer cancel()
	err := a.m.client.Generate(ctx, &api.GenerateRequest{Model: name, KeepAlive: &api.Duration{}}, func(api.GenerateResponse) error { return nil })
	return a.explained(ctx, name, err)
}

// Delete removes a model for good.
func (a Admin) Delete(ctx context.Context, name string) error {
	ctx, cancel := withLookupTimeout(ctx)
	defer cancel()
	return a.explained(ctx, name, a.m.client.Delete(ctx, &api.DeleteRequest{Model: name}))
}

func (a Admin) explained(ctx context.Context, name string, err error) error {
	if err == nil {
		return nil
	}
	return a.m.explain(ctx, name, err)
}

// CheckName says why Ollama would take no model by a name, if it would not.
func CheckName(name string) error {
	if !ollamamodel.ParseName(name).IsValid() {
		return fmt.Errorf("%q is not a model's name, such as qwen3:8b", name)
	}
	return nil
}

// Pull has Ollama download a model. Progress counts the bytes of all the layers that it has begun.
func (a Admin) Pull(ctx context.Context, name string, insecure bool, progress func(status string, completed, total int64)) error {
	layers, last := map[string]api.ProgressResponse{}, ""
	err := a.m.client.Pull(ctx, &api.PullRequest{Model: name, Insecure: insecure}, func(p api.ProgressResponse) error {
		if last = p.Status; p.Digest != "" {
			layers[p.Digest], p.Status = p, "downloading"
		}
		var completed, total int64
		for _, layer := range layers {
			completed, total = completed+layer.Completed, total+layer.Total
		}
		progress(p.Status, completed, total)
		return nil
	})
	if err == nil && last != "success" { // the client library takes an early end for success
		err = errors.New("the pull ended early; try again, and it goes on from there")
	} else if err != nil && strings.Contains(err.Error(), "file does not exist") {
		return fmt.Errorf("the registry has no model %q; search_models and list_model_tags show what it has", name)
	}
	return a.explained(ctx, "", cmp.Or(err, ctx.Err()))
}
