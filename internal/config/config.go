// Package config loads the user's settings from a file and the environment, and
// saves the few that tools may change. No file inside a project is ever read
// unless the user names it.
package config

import (
	"cmp"
	"os"
	"slices"
	"time"

	"understudy/executor/backends"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// Config is the settings in force. It is not changed once loaded; see Live.
// The comment on each key, here and in the types below it, is its entry in docs/reference/config.md.
type Config struct {
	// The provider that a call uses if it names none. By default `local`, or the only one.
	DefaultProvider string `yaml:"default_provider"`
	// The model of providers that name none. By default the best installed one that fits.
	DefaultModel string `yaml:"default_model"`
	// Models for the attempts after a failed one, in order, where a task names no model. Each is `MODEL`, `PROVIDER` or `PROVIDER/MODEL`.
	Escalate []string `yaml:"escalate"`
	// The model servers, each under a name of your choice. With none, there is one Ollama at `OLLAMA_HOST`.
	Providers map[string]Provider `yaml:"providers"`
	// Folders to work in. They come before the MCP client's folders and the working directory.
	AllowedRoots []string `yaml:"allowed_roots"`
	// The working directory is a root, unless it is `/` or holds your home folder.
	TrustCwd bool `yaml:"trust_cwd"`
	// More files to hide from every container. `!path` shows a file that would be hidden.
	DenyGlobs []string `yaml:"deny_globs"`
	// `propose`: an MCP client applies staged changes itself. `write`: it may have understudy commit them. `ask`: likewise, but each commit asks you first.
	WriteMode WriteMode `yaml:"write_mode"`
	// Tools may run commands.
	RunCommand bool `yaml:"run_command"`
	// Which programs an MCP client and the model may run. Your own commands need no entry.
	CommandWhitelist CommandWhitelist `yaml:"command_whitelist"`
	// Bounds on sizes and times.
	Limits Limits `yaml:"limits"`
	// What a container has, and may use. A limit of 0 is none.
	Sandbox Sandbox `yaml:"sandbox"`
	// Settings for single projects. `understudy init` writes an entry.
	Projects []Project `yaml:"projects"`
	// The coding agent's CLI that `execute_task` runs.
	Worker Worker `yaml:"worker"`
	// Coding agents for `understudy agent`, each under a name. An entry named `claude`, `codex` or `qwen` amends that one.
	Agents map[string]Agent `yaml:"agents"`
	// How `run_tests` runs.
	Tests Tests `yaml:"tests"`
	// `remote` makes `serve --http` serve its own clones of some repositories.
	Mode string `yaml:"mode"`
	// The repositories of remote mode.
	Remote Remote `yaml:"remote"`
	// What `review serve` serves.
	Review Review `yaml:"review"`
	// Which tools are listed: `core` (the default), `all`, or some toolsets, as in `[core, repo]`.
	Tools Names `yaml:"tools"`
	// The budget for all calls to providers that have a `tier` or a price.
	Routing Routing `yaml:"routing"`
	// Where model servers are looked for, besides this machine.
	Discovery Discovery `yaml:"discovery"`
	// Folders with `SKILL.md` files, besides the roots.
	SkillDirs []string `yaml:"skill_dirs"`
	// How `render_pdf` prints.
	PDF PDF `yaml:"pdf"`
	// Where `search_models` and `list_model_tags` look.
	Registry Registry `yaml:"registry"`
	// `register_tool` may give the local model more tools.
	DynamicTools bool `yaml:"dynamic_tools"`
	// Tools whose finished changes are committed at once, in either write mode, unless a file is protected. Any of
	// `execute_task`, `execute_task_with_context`, `local_llm` and `render_pdf`.
	AutoCommit []string `yaml:"auto_commit"`
	// How `serve --http` serves.
	HTTP HTTP `yaml:"http"`
	// Where changes, commits and transcripts are kept. By default `~/.local/state/understudy`.
	StateDir string `yaml:"state_dir"`
	// No tool may change the write mode, the whitelist, the default model or the dynamic tools. Over HTTP, the default is
	// true.
	Locked bool `yaml:"locked"`
	// `run_local_agent` returns a job at once, unless the call says otherwise.
	AgentAsync bool `yaml:"agent_async"`
	// How long a call may run before it returns a job.
	AgentSyncGraceMs int `yaml:"agent_sync_grace_ms"`

	Path     string   `yaml:"-"` // the file, which need not exist
	Binary   string   `yaml:"-"` // the server's own, for whoever loads the config to set
	Warnings []string `yaml:"-"`
	Project  Project  `yaml:"-"` // the one that For found, if any

	flag         string
	overHTTP     bool
	implicit     bool // no provider is described, so there is only the usual Ollama
	source       source
	toolsFile    string // of the dynamic tools; empty: beside the config
	defaultTools string
	deny         policy.Deny
}

// WriteMode says who applies a change that a tool staged.
type WriteMode string

// The write modes. A person's commit works in each.
const (
	Propose WriteMode = "propose" // the caller, from the patch
	Write   WriteMode = "write"   // understudy, when the caller asks
	Ask     WriteMode = "ask"     // understudy, when the caller asks and the person then says yes
)

// Registry is Ollama's public library: a site with pages, and an API with manifests.
type Registry struct {
	// The site whose pages list models.
	Site string `yaml:"site"`
	// The API that has their manifests.
	API string `yaml:"api"`
}

// CommandWhitelist says what tools may run.
type CommandWhitelist struct {
	// With false, tools run no command at all.
	Enabled bool `yaml:"enabled" json:"enabled"`
	// Each is `NAME: {}`, or `NAME: {allow_args: [...]}` to limit the first argument. By default, common programs that read,
	// build and test.
	Commands policy.Whitelist `yaml:"commands" json:"commands"`
}

// PDF is how render_pdf prints.
type PDF struct {
	// The program to run in the container. By default Chromium, Chrome or Edge.
	Browser string `yaml:"browser"`
}

// Limits bounds sizes and times.
type Limits struct {
	// The largest file that is read or staged. It also bounds piped input, and a saved output.
	MaxReadBytes Size `yaml:"max_read_bytes" json:"max_read_bytes"`
	// The model's replies in one attempt.
	MaxSteps int `yaml:"max_steps" json:"max_steps"`
	// One run of the agent, with all its attempts.
	AgentTimeout Seconds `yaml:"agent_timeout_s" json:"agent_timeout_s"`
	// If set, how long staged changes are kept, and all that is otherwise kept for a week.
	StageTTL Seconds `yaml:"stage_ttl_s" json:"stage_ttl_s"`
	// The state folder, but for `containers/` and `containers-kept/`.
	MaxStateBytes Size `yaml:"max_state_bytes" json:"max_state_bytes"`
	// One result of a tool.
	MaxResultChars int `yaml:"max_result_chars" json:"max_result_chars"`
	// What one of the local model's tools tells it.
	MaxToolResultChars int `yaml:"max_tool_result_chars" json:"max_tool_result_chars"`
	// The files of one `for_each` or `map_files`.
	MaxMapFiles int `yaml:"max_map_files" json:"max_map_files"`
	// The files of one glob to read. One call reads four times as many.
	MaxGlobMatches int `yaml:"max_glob_matches" json:"max_glob_matches"`
	// One call to a model, with its probes and its retries.
	RequestTimeout Seconds `yaml:"request_timeout_s" json:"request_timeout_s"`
	// A tool's command, unless the call gives `timeout_s`.
	RunCommandTimeout Seconds `yaml:"run_command_timeout_s" json:"run_command_timeout_s"`
	// How long `--strength` may spend on altered versions of a change.
	StrengthTime Seconds `yaml:"strength_time_s" json:"strength_time_s"`
	// Each stream of a command in a result.
	RunCommandOutputChars int `yaml:"run_command_output_chars" json:"run_command_output_chars"`
	// The sandboxes that one server keeps open.
	MaxSandboxes int `yaml:"max_sandboxes" json:"max_sandboxes"`
	// How long a sandbox that a tool opened stays open with no call.
	SandboxIdle Seconds `yaml:"sandbox_idle_s" json:"sandbox_idle_s"`
	// The model's context, in tokens.
	NumCtx int `yaml:"num_ctx" json:"num_ctx"`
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

// Defaults returns the settings before any file or variable is read.
func Defaults() *Config {
	return &Config{
		defaultTools:     "core",
		TrustCwd:         true,
		WriteMode:        Propose,
		RunCommand:       true,
		CommandWhitelist: CommandWhitelist{Enabled: true},
		Limits: Limits{
			MaxReadBytes: 64 << 20, MaxSteps: 30, AgentTimeout: 900, MaxStateBytes: 2 << 30,
			MaxResultChars: 16000, MaxToolResultChars: 8000, MaxMapFiles: 50, MaxGlobMatches: 500,
			RequestTimeout: 300, RunCommandTimeout: 300, RunCommandOutputChars: 8000, NumCtx: 16384,
			MaxSandboxes: 32, SandboxIdle: 1800, StrengthTime: 120,
		},
		Sandbox:          Sandbox{Backend: backends.Auto, Staging: "auto", Memory: 4 << 30, Pids: 1024, Disk: 4 << 30, Cache: 10 << 30, Prestart: 1, ShowRepository: true},
		HTTP:             HTTP{Port: 3000, RatePerMin: 60, MaxBodyBytes: 4 << 20, ShutdownGrace: 5, MaxCalls: 8, MaxQueue: 64},
		Tests:            Tests{TimeoutMs: 300_000},
		Mode:             "local",
		Remote:           Remote{InstallDeps: true, GitBaseURL: "https://github.com", Refresh: 300},
		Review:           Review{MaxReviews: 2, MaxPerRepo: 1},
		Worker:           Worker{CLI: "qwen", Timeout: 300},
		Registry:         Registry{Site: "https://ollama.com", API: "https://registry.ollama.ai"},
		Routing:          Routing{CallTokens: 8000, DayTokens: 50_000, MonthUSD: 5},
		AgentSyncGraceMs: 45000,
	}
}

// Scope returns the paths that a caller may use.
func (c *Config) Scope(caller policy.Caller) *policy.Scope {
	rules := policy.Rules{Deny: c.deny, Hidden: []string{c.StateDir}, Guarded: []string{c.Path, c.DynamicToolsPath()}}
	rules.Home = homeDir()
	rules.ShowsRepository = func(root string) bool { return c.For(root).Sandbox.ShowRepository }
	if c.Binary != "" {
		rules.Guarded = append(rules.Guarded, c.Binary)
	}
	for _, path := range c.AllowedRoots {
		rules.Roots = append(rules.Roots, policy.Root{Path: path, Source: policy.FromConfig})
	}
	for _, path := range caller.Roots() {
		rules.Roots = append(rules.Roots, policy.Root{Path: path, Source: policy.FromClient})
	}
	if cwd, err := os.Getwd(); err == nil && c.TrustCwd {
		rules.Roots = append(rules.Roots, policy.Root{Path: cwd, Source: policy.FromCwd})
	}
	return policy.NewScope(rules)
}

// ChildEnv returns the environment of a contained command. It never holds a provider's key, a forge's token or the server's.
func (c *Config) ChildEnv() []string {
	keys := slices.Concat(tokenVariables, []string{"GITHUB_TOKEN", "GH_TOKEN", "GITEA_TOKEN", webhookSecretVariable})
	for _, p := range c.Providers {
		keys = append(keys, p.APIKeyEnv)
	}
	return policy.ChildEnv(os.LookupEnv, c.Sandbox.Env, keys)
}

// CommandsOff says why tools may run no command at all, if they may not.
func (c *Config) CommandsOff() error {
	if !c.RunCommand {
		return fault.Denied.Errorf("commands are turned off; start the server with LOCAL_LLM_RUN_COMMAND=1 to turn them on")
	}
	if !c.CommandWhitelist.Enabled {
		return fault.Denied.Errorf("commands are turned off; set command_whitelist.enabled to true in %s", c.Path)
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
