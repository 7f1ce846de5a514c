// Package config loads the user's settings from a file and the environment, and
// saves the few that tools may change. No file inside a project is ever read
// unless the user names it.
package config

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/model/ollamasite"
	"understudy/policy"
)

// Config is the settings in force. It is not changed once loaded; see Live.
type Config struct {
	DefaultProvider  string                    `yaml:"default_provider"`
	DefaultModel     string                    `yaml:"default_model"`
	Providers        map[string]model.Provider `yaml:"providers"`
	AllowedRoots     []string                  `yaml:"allowed_roots"`
	TrustCwd         bool                      `yaml:"trust_cwd"`
	DenyGlobs        []string                  `yaml:"deny_globs"`
	WriteMode        change.WriteMode          `yaml:"write_mode"`
	RunCommand       bool                      `yaml:"run_command"`
	CommandWhitelist CommandWhitelist          `yaml:"command_whitelist"`
	Limits           Limits                    `yaml:"limits"`
	Sandbox          Sandbox                   `yaml:"sandbox"`
	Worker           Worker                    `yaml:"worker"`
	Tests            Tests                     `yaml:"tests"`
	Mode             string                    `yaml:"mode"`
	Remote           Remote                    `yaml:"remote"`
	Tools            Names                     `yaml:"tools"`
	Routing          Routing                   `yaml:"routing"`
	Discovery        Discovery                 `yaml:"discovery"`
	SkillDirs        []string                  `yaml:"skill_dirs"`
	PDF              PDF                       `yaml:"pdf"`
	Registry         ollamasite.Registry       `yaml:"registry"`
	DynamicTools     bool                      `yaml:"dynamic_tools"`
	AutoCommit       []string                  `yaml:"auto_commit"`
	HTTP             HTTP                      `yaml:"http"`
	StateDir         string                    `yaml:"state_dir"`
	Locked           bool                      `yaml:"locked"`
	AgentAsync       bool                      `yaml:"agent_async"`
	AgentSyncGraceMs int                       `yaml:"agent_sync_grace_ms"`

	Path     string        `yaml:"-"` // the file, which need not exist
	Binary   string        `yaml:"-"` // the server's own, for whoever loads the config to set
	Advisor  model.Advisor `yaml:"-"` // likewise
	Purse    model.Purse   `yaml:"-"` // likewise
	Warnings []string      `yaml:"-"`

	flag     string
	overHTTP bool
	implicit bool // no provider is described, so there is only the usual Ollama
	legacy   bool // the file is openai-mcp's
	deny     policy.Deny
}

// CommandWhitelist says what tools may run.
type CommandWhitelist struct {
	Enabled  bool             `yaml:"enabled" json:"enabled"`
	Commands policy.Whitelist `yaml:"commands" json:"commands"`
}

// PDF is how render_pdf prints.
type PDF struct {
	Browser string `yaml:"browser"` // in the container; empty: the first of the usual ones
}

// Limits bounds sizes and times.
type Limits struct {
	MaxReadBytes          Size    `yaml:"max_read_bytes" json:"max_read_bytes"`
	MaxSteps              int     `yaml:"max_steps" json:"max_steps"`
	AgentTimeout          Seconds `yaml:"agent_timeout_s" json:"agent_timeout_s"`
	StageTTL              Seconds `yaml:"stage_ttl_s" json:"stage_ttl_s"`
	MaxStateBytes         Size    `yaml:"max_state_bytes" json:"max_state_bytes"`
	MaxResultChars        int     `yaml:"max_result_chars" json:"max_result_chars"`
	MaxToolResultChars    int     `yaml:"max_tool_result_chars" json:"max_tool_result_chars"`
	MaxMapFiles           int     `yaml:"max_map_files" json:"max_map_files"`
	MaxGlobMatches        int     `yaml:"max_glob_matches" json:"max_glob_matches"`
	RequestTimeout        Seconds `yaml:"request_timeout_s" json:"request_timeout_s"`
	RunCommandTimeout     Seconds `yaml:"run_command_timeout_s" json:"run_command_timeout_s"`
	RunCommandOutputChars int     `yaml:"run_command_output_chars" json:"run_command_output_chars"`
	NumCtx                int     `yaml:"num_ctx" json:"num_ctx"`
}

// WorkLife is how long outputs, jobs, transcripts and cached replies are kept.
func (l Limits) WorkLife() time.Duration { return cmp.Or(l.StageTTL.Duration(), 7*24*time.Hour) }

// Size is a number of bytes, which may be written with a unit, as in 4g or 4GiB.
type Size int64

// Seconds is a length of time.
type Seconds float64

// Duration converts s, up to a hundred years.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(float64(s), 100*365*24*3600) * float64(time.Second))
}

func defaults() *Config {
	return &Config{
		TrustCwd:         true,
		WriteMode:        change.Propose,
		RunCommand:       true,
		CommandWhitelist: CommandWhitelist{Enabled: true},
		Limits: Limits{
			MaxReadBytes: 64 << 20, MaxSteps: 30, AgentTimeout: 900, MaxStateBytes: 2 << 30,
			MaxResultChars: 16000, MaxToolResultChars: 8000, MaxMapFiles: 50, MaxGlobMatches: 500,
			RequestTimeout: 300, RunCommandTimeout: 300, RunCommandOutputChars: 8000, NumCtx: 16384,
		},
		Sandbox:          Sandbox{Backend: "auto", Staging: "auto", Memory: 4 << 30, Pids: 1024, Disk: 4 << 30, Prestart: 1},
		HTTP:             HTTP{Port: 3000, RatePerMin: 60, MaxBodyBytes: 4 << 20, ShutdownGrace: 5, MaxCalls: 8, MaxQueue: 64},
		Tests:            Tests{TimeoutMs: 300_000},
		Mode:             "local",
		Remote:           Remote{InstallDeps: true, GitBaseURL: "https://github.com", Refresh: 300},
		Worker:           Worker{CLI: "qwen", Timeout: 300},
		Registry:         ollamasite.Registry{Site: "https://ollama.com", API: "https://registry.ollama.ai"},
		Routing:          Routing{CallTokens: 8000, DayTokens: 50_000, MonthUSD: 5},
		AgentSyncGraceMs: 45000,
	}
}

// Scope returns the scope of a call from a client with these roots, if any.
func (c *Config) Scope(clientRoots []string) *policy.Scope {
	rules := policy.Rules{Deny: c.deny, Hidden: []string{c.StateDir}, Guarded: []string{c.Path, c.DynamicToolsPath()}}
	rules.Home, _ = os.UserHomeDir()
	if c.Binary != "" {
		rules.Guarded = append(rules.Guarded, c.Binary)
	}
	for _, path := range c.AllowedRoots {
		rules.Roots = append(rules.Roots, policy.Root{Path: path, Source: policy.FromConfig})
	}
	for _, path := range clientRoots {
		rules.Roots = append(rules.Roots, policy.Root{Path: path, Source: policy.FromClient})
	}
	if cwd, err := os.Getwd(); err == nil && c.TrustCwd {
		rules.Roots = append(rules.Roots, policy.Root{Path: cwd, Source: policy.FromCwd})
	}
	return policy.NewScope(rules)
}

// ChildEnv returns the environment of a contained command. It never holds a provider's key, GitHub's token or the server's.
func (c *Config) ChildEnv() []string {
	keys := slices.Concat(tokenVariables, []string{"GITHUB_TOKEN", "GH_TOKEN"})
	for _, p := range c.Providers {
		keys = append(keys, p.APIKeyEnv)
	}
	return policy.ChildEnv(os.LookupEnv, c.Sandbox.Env, keys)
}

// CommandsOff says why tools may run no command at all, if they may not.
func (c *Config) CommandsOff() error {
	if !c.RunCommand {
		return errors.New("commands are turned off; start the server with LOCAL_LLM_RUN_COMMAND=1 to turn them on")
	}
	if !c.CommandWhitelist.Enabled {
		return errors.New("commands are turned off; set command_whitelist.enabled to true in " + c.Path)
	}
	return nil
}

// MayRun says why a tool may not run argv, if it may not.
func (c *Config) MayRun(argv []string) error {
	if err := c.CommandsOff(); err != nil {
		return err
	}
	return c.CommandWhitelist.Commands.Check(argv)
}
