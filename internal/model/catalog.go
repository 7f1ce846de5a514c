package model

import (
	"context"
	"slices"
	"strings"
	"time"

	"understudy/internal/config"
	"understudy/internal/sys/bounded"
	"understudy/internal/text/lazy"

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
	Levels        Levels    `json:"think,omitempty"`
	ModifiedAt    time.Time `json:"modifiedAt,omitzero"`
	Cloud         bool      `json:"cloud,omitempty"` // Ollama forwards its prompts
	Error         string    `json:"error,omitempty"` // why its details are missing

	Digest  string `json:"-"`
	shape   shape
	oneSlot bool
}

var notForChat = lazy.Compile(`(?i)embed|rerank|whisper|\b(tts|bge|e5|minilm)\b`)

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
	ctx, cancel := p.withLookupTimeout(ctx)
	defer cancel()
	if p = p.native(ctx); p.Type == config.Ollama {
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
		group.Go(func() (err error) {
			defer bounded.CatchPanic(&err)
			if !all[i].Cloud { // Ollama would ask its cloud
				m.detail(ctx, &all[i])
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil { // a model's own failure is in its entry
		return nil, err
	}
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
	one.Levels = levelsOf(shown)
	one.oneSlot = hasOneSlot(shown.Details)
	for _, c := range shown.Capabilities {
		one.Capabilities = append(one.Capabilities, string(c))
	}
}
