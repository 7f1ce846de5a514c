package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"understudy/internal/model"
	"understudy/internal/model/manage"
	"understudy/internal/state/job"
	"understudy/internal/text"
)

// Models lists what a provider has installed. Here and below, "" is the default provider.
func (c *Call) Models(ctx context.Context, provider string) (manage.Listing, error) {
	return c.library.List(ctx, provider)
}

// AllModels is Models for every provider.
func (c *Call) AllModels(ctx context.Context) manage.Listings { return c.library.ListAll(ctx) }

// ModelStatus says in a few lines whether a provider is up, and what it has loaded.
func (c *Call) ModelStatus(ctx context.Context, name string) (string, error) {
	provider, err := c.providers.Get(name)
	if err != nil {
		return "", err
	}
	status, err := model.Status(ctx, provider)
	defaultModel := cmp.Or(provider.DefaultModel, "chosen from those installed")
	roots := text.OneLine(strings.Join(c.Scope.Tops(), ", "))
	return fmt.Sprintf("%s\nDefault model: %s\nMax context: %d tokens\nRoots: %s", status, defaultModel, provider.NumCtx, roots), err
}

// RecommendModel ranks the installed models, and with Apply saves one as the default.
func (c *Call) RecommendModel(ctx context.Context, choice manage.Choice) (*manage.Recommendation, error) {
	return c.library.Recommend(ctx, c.Scope, choice)
}

// SearchModels searches Ollama's public library.
func (c *Call) SearchModels(ctx context.Context, provider, query, category string, limit int) (*manage.Found, error) {
	return c.library.Search(ctx, provider, query, category, limit)
}

// ModelTags lists a model's tags in that library.
func (c *Call) ModelTags(ctx context.Context, provider, name string, withSizes bool, limit int) (*manage.Tags, error) {
	return c.library.Tags(ctx, provider, name, withSizes, limit)
}

// PullModel has Ollama download a model. Under Do it is a job as soon as the request has been checked.
func (c *Call) PullModel(ctx context.Context, provider, name string, insecure bool) (*manage.Pulled, error) {
	begun := func(p manage.Pulled) { c.detach(Detached{Provider: p.Provider, Model: p.Model}) }
	return c.library.Pull(ctx, provider, name, insecure, begun, c.downloading)
}

// DownloadModel fetches weights from Hugging Face, and is a job likewise.
func (c *Call) DownloadModel(ctx context.Context, d manage.Download) (*manage.Downloaded, error) {
	begun := func(d manage.Downloaded) { c.detach(Detached{Repo: d.Repo}) }
	return c.library.Download(ctx, c.Scope, d, begun, c.downloading)
}

func (c *Call) downloading(status string, completed, total int64) {
	c.Progress(job.Progress{Message: status, Completed: completed, Total: total})
}

// UnloadModel frees a model's memory.
func (c *Call) UnloadModel(ctx context.Context, provider, name string) (*manage.Unloaded, error) {
	return c.library.Unload(ctx, provider, name)
}

// DeleteModel deletes a model. One that is the default, or loaded, needs force.
func (c *Call) DeleteModel(ctx context.Context, provider, name string, force bool) (*manage.Deleted, error) {
	return c.library.Delete(ctx, provider, name, force)
}

// PruneModels deletes every model that no rule keeps.
func (c *Call) PruneModels(ctx context.Context, provider string, rules manage.Rules, dryRun bool) (*manage.Pruned, error) {
	return c.library.Prune(ctx, provider, rules, dryRun)
}
