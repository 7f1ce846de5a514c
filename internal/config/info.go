package config

import (
	"maps"
	"slices"

	"understudy/policy"
)

// Info is the settings as a caller may see them. It holds no secret.
type Info struct {
	Version          string            `json:"version"`
	ConfigPath       string            `json:"config_path"`
	StateDir         string            `json:"state_dir"`
	DefaultProvider  string            `json:"default_provider"`
	Providers        []ProviderSummary `json:"providers"`
	AllowedRoots     []policy.Root     `json:"allowed_roots"`
	DenyGlobs        []string          `json:"deny_globs"`
	WriteMode        WriteMode         `json:"write_mode"`
	Flags            Flags             `json:"flags"`
	CommandWhitelist WhitelistSummary  `json:"command_whitelist"`
	Limits           Limits            `json:"limits"`
	Sandbox          Sandbox           `json:"sandbox"`
	Check            []string          `json:"check,omitempty"` // the first root's
	Warnings         []string          `json:"warnings,omitempty"`
}

// Flags is the switches of an Info.
type Flags struct {
	RunCommand         bool   `json:"run_command"`
	DynamicTools       bool   `json:"dynamic_tools"`
	AgentAsync         bool   `json:"agent_async"`
	AgentSyncGraceMs   int    `json:"agent_sync_grace_ms"`
	SearchFilesBackend string `json:"search_files_backend"`
	Locked             bool   `json:"locked"`
}

// WhitelistSummary is the whitelist by its names.
type WhitelistSummary struct {
	Enabled  bool     `json:"enabled"`
	Commands []string `json:"commands"`
}

// Info describes the settings for a call in scope.
func (c *Config) Info(scope *policy.Scope, version string) Info {
	if first, err := scope.Resolve(""); err == nil {
		c = c.For(first)
	}
	info := Info{
		Version: version, ConfigPath: c.Path, StateDir: c.StateDir, DefaultProvider: c.DefaultProvider,
		AllowedRoots: append([]policy.Root{}, scope.Roots()...), DenyGlobs: append(policy.DefaultDeny(), c.DenyGlobs...), WriteMode: c.WriteMode,
		Flags: Flags{
			RunCommand: c.RunCommand, DynamicTools: c.DynamicTools, AgentAsync: c.AgentAsync, AgentSyncGraceMs: c.AgentSyncGraceMs,
			SearchFilesBackend: "builtin", Locked: c.Locked,
		},
		CommandWhitelist: WhitelistSummary{c.CommandWhitelist.Enabled, append([]string{}, c.CommandWhitelist.Commands.Names()...)},
		Limits:           c.Limits, Sandbox: c.Sandbox, Check: c.Project.Check, Warnings: slices.Concat(c.Warnings, scope.Refused()),
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		p, _ := c.Provider(name)
		info.Providers = append(info.Providers, p.Summary())
	}
	return info
}
