package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"understudy/internal/config"
	"understudy/internal/sys/fault"
	"understudy/internal/text/advice"

	"github.com/ollama/ollama/api"
	ollamamodel "github.com/ollama/ollama/types/model"
)

// Admin manages the models of an Ollama.
type Admin struct{ m *ollama }

// Manage fails for a server of another kind.
func Manage(ctx context.Context, p Provider) (Admin, error) {
	if p = p.native(ctx); p.Type != config.Ollama {
		return Admin{}, fault.Unavailable.Errorf("the provider %q is not an Ollama, and its API cannot manage models", p.Name).Then(advice.FetchWeights)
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
	ctx, cancel := a.m.provider.withLookupTimeout(ctx)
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
	ctx, cancel := a.m.provider.withLookupTimeout(ctx)
	defer cancel()
	err := a.m.client.Generate(ctx, &api.GenerateRequest{Model: name, KeepAlive: &api.Duration{}}, func(api.GenerateResponse) error { return nil })
	return a.explained(ctx, name, err)
}

// Delete removes a model for good.
func (a Admin) Delete(ctx context.Context, name string) error {
	ctx, cancel := a.m.provider.withLookupTimeout(ctx)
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
		if last == "success" { // Ollama counts on a timer, and not again when a layer ends
			completed = total
		}
		progress(p.Status, completed, total)
		return nil
	})
	if err == nil && last != "success" { // the client library takes an early end for success
		err = errors.New("the pull ended early; try again, and it goes on from there")
	} else if err != nil && strings.Contains(err.Error(), "file does not exist") {
		return fault.NotFound.Errorf("the registry has no model %q", name).Then(advice.SearchModels)
	}
	return a.explained(ctx, "", cmp.Or(err, ctx.Err()))
}
