package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/policy"
)

// complete fills in what depends on other settings, and checks the whole.
func (c *Config) complete() (err error) {
	base := filepath.Dir(c.Path)
	c.StateDir = absolute(cmp.Or(c.StateDir, filepath.Join(xdgDir("XDG_STATE_HOME", "~/.local/state"), "understudy")), base)
	for i, root := range c.AllowedRoots {
		if strings.TrimSpace(root) == "" {
			return fmt.Errorf("allowed_roots: item %d is empty", i+1)
		}
		c.AllowedRoots[i] = absolute(root, base)
	}
	for _, root := range rootsFromEnv() {
		c.AllowedRoots = append(c.AllowedRoots, absolute(root, "."))
	}
	for i, dir := range c.SkillDirs {
		if c.SkillDirs[i] = absolute(dir, base); strings.TrimSpace(dir) == "" {
			return fmt.Errorf("skill_dirs: item %d is empty", i+1)
		}
	}
	if c.deny, err = policy.ParseDeny(c.DenyGlobs); err != nil {
		return fmt.Errorf("deny_globs: %w", err)
	}
	if c.CommandWhitelist.Commands == nil {
		c.CommandWhitelist.Commands = policy.DefaultWhitelist()
	}
	if err := cmp.Or(c.Tests.complete(), c.completeRemote(base), c.completeTools(), c.Discovery.complete(), c.completeAgents()); err != nil {
		return err
	}
	if err := c.Sandbox.complete(base); err != nil {
		return fmt.Errorf("sandbox.%w", err)
	}
	if err := c.completeProjects(base); err != nil {
		return err
	}
	if err := c.HTTP.complete(); err != nil {
		return fmt.Errorf("http.%w", err)
	}
	return cmp.Or(
		oneOf("write_mode", c.WriteMode, Propose, Write, Ask),
		c.Limits.check(),
		c.completeProviders(),
		c.completeWorker(),
	)
}

// rootsFromEnv take the place of the working directory, as in local-worker and DevPilot.
func rootsFromEnv() (roots []string) {
	for _, root := range append(filepath.SplitList(os.Getenv("LOCAL_WORKER_ROOTS")), os.Getenv("WORKSPACE_ROOT")) {
		if root = strings.TrimSpace(root); root != "" {
			roots = append(roots, root)
		}
	}
	return roots
}

func oneOf[S ~string](key string, value S, allowed ...S) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, but must be one of %v", key, value, allowed)
}

func (l Limits) check() error {
	for key, value := range settings(reflect.ValueOf(l), "limits.") {
		if value.IsZero() && key != "limits.stage_ttl_s" {
			return fmt.Errorf("%s must be more than 0", key)
		}
	}
	if l.MaxResultChars < 1000 {
		return fmt.Errorf("limits.max_result_chars is %d, but a result needs at least 1000", l.MaxResultChars)
	}
	return nil
}

func (c *Config) completeProviders() error {
	if c.Providers == nil {
		c.Providers = map[string]Provider{}
	}
	if url := os.Getenv("LOCAL_LLM_BASE_URL"); url != "" {
		name := cmp.Or(os.Getenv("LOCAL_LLM_PROVIDER_NAME"), "local")
		if _, configured := c.Providers[name]; !configured {
			c.Providers[name] = Provider{
				Type: cmp.Or(os.Getenv("LOCAL_LLM_PROVIDER_TYPE"), OpenAI), BaseURL: url,
				APIKeyEnv: os.Getenv("LOCAL_LLM_API_KEY_ENV"), DefaultModel: os.Getenv("LOCAL_LLM_MODEL"),
			}
		}
	}
	if _, configured := c.Providers[workerProvider]; !configured && os.Getenv("MODEL_BASE_URL") != "" {
		if len(c.Providers) == 1 { // it stays the default
			c.DefaultProvider = cmp.Or(c.DefaultProvider, slices.Collect(maps.Keys(c.Providers))[0])
		}
		c.Providers[workerProvider] = Provider{Type: OpenAI, BaseURL: os.Getenv("MODEL_BASE_URL"), DefaultModel: c.Worker.Model}
	}
	if c.implicit = len(c.Providers) == 0; c.implicit {
		local := LocalOllama()
		local.BaseURL, local.DefaultModel = cmp.Or(os.Getenv("OLLAMA_URL"), local.BaseURL), os.Getenv("LOCAL_LLM_MODEL")
		c.Providers["local"] = local
	}
	names := slices.Sorted(maps.Keys(c.Providers))
	for _, name := range names {
		p, err := c.Providers[name].Normalized()
		if err != nil {
			return fmt.Errorf("providers.%s.%w", name, err)
		}
		c.Providers[name] = p
	}
	if c.DefaultProvider == "" && len(names) == 1 {
		c.DefaultProvider = names[0]
	}
	c.DefaultProvider = cmp.Or(c.DefaultProvider, "local")
	if p := c.Providers[c.DefaultProvider]; !c.implicit && os.Getenv("OLLAMA_URL") != "" && !strings.Contains(os.Getenv("OLLAMA_URL"), strings.TrimPrefix(p.BaseURL, "http://")) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("OLLAMA_URL is not used, since the provider %q is configured", c.DefaultProvider))
	} else if name := os.Getenv("LOCAL_WORKER_MODEL"); name != "" && cmp.Or(p.DefaultModel, name) != name {
		c.Warnings = append(c.Warnings, fmt.Sprintf("LOCAL_WORKER_MODEL is not used, since the provider %q has a default_model", c.DefaultProvider))
	}
	return oneOf("default_provider", c.DefaultProvider, names...)
}

// Provider returns the provider of that name, or the default one, with the global defaults filled in.
func (c *Config) Provider(name string) (Provider, error) {
	name = cmp.Or(name, c.DefaultProvider)
	p, ok := c.Providers[name]
	if !ok {
		return p, fault.NotFound.Errorf("no provider is named %q; use one of %v, or add it under providers in the config", name, slices.Sorted(maps.Keys(c.Providers)))
	}
	p.Name, p.RequestTimeout = name, c.Limits.RequestTimeout.Duration()
	p.DefaultModel, p.NumCtx = cmp.Or(p.DefaultModel, c.DefaultModel), cmp.Or(p.NumCtx, c.Limits.NumCtx)
	return p, nil
}
