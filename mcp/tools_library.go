package mcp

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/model/manage"
	"understudy/internal/text/schema"
)

type listModelsArgs struct {
	Provider string `json:"provider,omitempty" jsonschema:"a provider's name, or all"`
}

type modelArgs struct {
	Model string `json:"model"`
	providerArgs
}

type recommendArgs struct {
	BudgetMB int64  `json:"budget_mb,omitempty" jsonschema:"in place of the memory that is found"`
	Apply    bool   `json:"apply,omitempty" jsonschema:"save the best as the default model"`
	Model    string `json:"model,omitempty" jsonschema:"with apply: save this one"`
	providerArgs
}

type category string

func (category) JSONSchema() *jsonschema.Schema {
	return schema.Enum("tools", "thinking", "vision", "embedding", "cloud")
}

type searchModelsArgs struct {
	Query    string   `json:"query"`
	Category category `json:"category,omitempty"`
	Limit    int      `json:"limit,omitempty" jsonschema:"default 12, at most 25"`
	providerArgs
}

type listTagsArgs struct {
	modelArgs
	IncludeSizes bool `json:"include_sizes,omitempty"`
	Limit        int  `json:"limit,omitempty" jsonschema:"default 30, at most 50"`
}

type pullArgs struct {
	modelArgs
	Insecure bool `json:"insecure,omitempty" jsonschema:"allow a private registry on plain HTTP"`
}

type downloadArgs struct {
	Repo     string `json:"repo" jsonschema:"on Hugging Face, as owner/name"`
	Include  string `json:"include,omitempty" jsonschema:"a glob, such as *Q4_K_M.gguf"`
	LocalDir string `json:"local_dir,omitempty" jsonschema:"a new folder outside the roots; default: hf's cache"`
	Revision string `json:"revision,omitempty"`
}

type deleteModelArgs struct {
	modelArgs
	Force bool `json:"force,omitempty" jsonschema:"even if it is the default, or loaded"`
}

type pruneArgs struct {
	DryRun     *bool    `json:"dry_run,omitempty" jsonschema:"default true: only report"`
	Keep       []string `json:"keep,omitempty"`
	KeepRecent int      `json:"keep_recent,omitempty" jsonschema:"keep the newest so many"`
	MaxAgeDays float64  `json:"max_age_days,omitempty" jsonschema:"keep those pulled within so many days"`
	UnusedDays float64  `json:"unused_days,omitempty" jsonschema:"keep those that understudy used within so many days, or never"`
	providerArgs
}

func libraryTools() []tool {
	return []tool{
		define("list_models", reads, "List a provider's installed models, with their sizes and abilities. Not for models to pull: use search_models.",
			func(ctx context.Context, c *app.Call, args listModelsArgs) (any, error) {
				if _, named := c.Config.Providers[args.Provider]; args.Provider == "all" && !named {
					return c.AllModels(ctx), nil
				}
				return c.Models(ctx, args.Provider)
			}),
		define("get_system_resources", reads, "Show this host's RAM and GPUs, the loaded models, and which cards Ollama is pinned to and uses. Not for a provider on another host.",
			func(ctx context.Context, c *app.Call, args providerArgs) (*manage.Resources, error) {
				return c.Resources(ctx, args.Provider)
			}),
		define("recommend_model", alters, "Rank the installed models by whether they fit the card that Ollama uses, and by their eval. Only with apply does it change the config. Not for models that are yet to be pulled.",
			func(ctx context.Context, c *app.Call, args recommendArgs) (*manage.Recommendation, error) {
				return c.RecommendModel(ctx, manage.Choice{Provider: args.Provider, BudgetMB: args.BudgetMB, Apply: args.Apply, Model: args.Model})
			}),
		define("search_models", reads, "Search Ollama's public library for models to pull. Not with private words: the query is sent there.",
			func(ctx context.Context, c *app.Call, args searchModelsArgs) (*manage.Found, error) {
				return c.SearchModels(ctx, args.Provider, args.Query, string(args.Category), args.Limit)
			}).online(),
		define("list_model_tags", reads, "List the tags of a model in Ollama's public library, such as its sizes. Not for what is installed: use list_models.",
			func(ctx context.Context, c *app.Call, args listTagsArgs) (*manage.Tags, error) {
				return c.ModelTags(ctx, args.Provider, args.Model, args.IncludeSizes, args.Limit)
			}).online(),
		define("pull_model", alters, "Have Ollama download a model, as a job. Not without asking the user: it is often many gigabytes.",
			func(ctx context.Context, c *app.Call, args pullArgs) (*manage.Pulled, error) {
				return c.PullModel(ctx, args.Provider, args.Model, args.Insecure)
			}).slow().online(),
		define("download_model", alters, "Download a model from Hugging Face with the hf CLI, as a job, for llama.cpp or vLLM. Not for Ollama: use pull_model.",
			func(ctx context.Context, c *app.Call, args downloadArgs) (*manage.Downloaded, error) {
				return c.DownloadModel(ctx, manage.Download(args))
			}).slow().online(),
		define("unload_model", alters, "Free the memory of a loaded model. It stays installed. Not while other work uses it.",
			func(ctx context.Context, c *app.Call, args modelArgs) (*manage.Unloaded, error) {
				return c.UnloadModel(ctx, args.Provider, args.Model)
			}),
		define("delete_model", alters, "Delete an installed model for good. Not to free memory: use unload_model.",
			func(ctx context.Context, c *app.Call, args deleteModelArgs) (*manage.Deleted, error) {
				return c.DeleteModel(ctx, args.Provider, args.Model, args.Force)
			}),
		define("prune_models", alters, "Delete every model that no rule keeps; the default and those that are loaded always stay. Unless dry_run is false, it only reports. Not for one model: use delete_model.",
			func(ctx context.Context, c *app.Call, args pruneArgs) (*manage.Pruned, error) {
				rules := manage.Rules{Keep: args.Keep, KeepRecent: args.KeepRecent, MaxAgeDays: args.MaxAgeDays, UnusedDays: args.UnusedDays}
				return c.PruneModels(ctx, args.Provider, rules, args.DryRun == nil || *args.DryRun)
			}),
	}
}
