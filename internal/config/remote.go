package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Remote is the repositories that a server in remote mode clones and serves.
type Remote struct {
	// Each is `owner/name[@ref][:folder]`.
	Repos Names `yaml:"repos"`
	// The test command of each `owner/name`, in place of the detected one. `TEST_COMMANDS` gives the same as JSON.
	TestCommands map[string]string `yaml:"test_commands"`
	// Where the clones are. Each server needs its own. By default `~/.cache/understudy/workspaces`.
	WorkspacesDir string `yaml:"workspaces_dir"`
	// With no `sandbox.setup`, install by the lockfile of npm, pnpm, uv, Go or Cargo, or by `requirements.txt`.
	InstallDeps bool `yaml:"install_deps"`
	// The registries that those installs may reach. A failure names the hosts that it wanted.
	InstallHosts Names `yaml:"install_hosts"`
	// Where to clone from. It is sent `GITHUB_TOKEN`.
	GitBaseURL string `yaml:"git_base_url"`
	// How often to look for new commits. 0 is never.
	Refresh Seconds `yaml:"refresh_s"`

	Served []Repo `yaml:"-"`
}

// Repo is one item of Remote.Repos.
type Repo struct {
	Name        string // owner/name
	Ref, Subdir string // either may be empty
	TestCommand []string
}

// IsRemote reports whether the server serves its own clones, in place of roots.
func (c *Config) IsRemote() bool { return c.Mode == "remote" && c.overHTTP }

var repoItem = lazy.Compile(`^([A-Za-z0-9][\w-]*/[\w.-]*[\w-][\w.-]*)(?:@(\w[\w./+-]*))?(?::(.+))?$`)

// usualInstalls run no package's scripts, where the installer can be told so.
var usualInstalls = []Setup{
	{KeyFiles: []string{"package.json", "package-lock.json"}, Argv: []string{"npm", "ci", "--ignore-scripts"}},
	{KeyFiles: []string{"package.json", "pnpm-lock.yaml"}, Argv: []string{"pnpm", "install", "--frozen-lockfile", "--ignore-scripts"}},
	{KeyFiles: []string{"pyproject.toml", "uv.lock"}, Argv: []string{"uv", "sync", "--frozen"}},
	{KeyFiles: []string{"requirements.txt"}, Argv: []string{"sh", "-c", "test -e uv.lock || { python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest; }"}},
	{KeyFiles: []string{"go.mod", "go.sum"}, Argv: []string{"go", "mod", "download"}},
	{KeyFiles: []string{"Cargo.toml", "Cargo.lock"}, Argv: []string{"cargo", "fetch", "--locked"}},
}

func (c *Config) completeRemote(base string) error {
	if err := oneOf("mode", c.Mode, "local", "remote"); err != nil || !c.IsRemote() {
		return err
	}
	r := &c.Remote
	if u, err := url.Parse(r.GitBaseURL); err != nil || !slices.Contains([]string{"https", "http", "file"}, u.Scheme) || u.User != nil {
		return errors.New("remote.git_base_url (GIT_BASE_URL) must be an https, http or file address, with no password; GITHUB_TOKEN gives that")
	}
	if err := r.readRepos(); err != nil {
		return err
	}
	if r.InstallDeps && len(c.Sandbox.Setup) == 0 {
		for _, step := range usualInstalls {
			step.AllowHosts = r.InstallHosts
			c.Sandbox.Setup = append(c.Sandbox.Setup, step)
		}
	}
	r.WorkspacesDir = absolute(cmp.Or(r.WorkspacesDir, filepath.Join(xdgDir("XDG_CACHE_HOME", "~/.cache"), "understudy", "workspaces")), base)
	c.AllowedRoots, c.TrustCwd, c.HTTP.Host = []string{r.WorkspacesDir}, false, cmp.Or(c.HTTP.Host, "0.0.0.0")
	return nil
}

func (r *Remote) readRepos() (err error) {
	if given := strings.TrimSpace(os.Getenv("TEST_COMMANDS")); given != "" && json.Unmarshal([]byte(given), &r.TestCommands) != nil {
		return errors.New(`TEST_COMMANDS must be a JSON object, as in {"owner/name": "npm test"}`)
	}
	if len(r.Repos) == 0 {
		return errors.New("remote mode needs ALLOWED_REPOS (remote.repos), as in owner/name[@ref][:folder]")
	}
	find := func(name string) int {
		return slices.IndexFunc(r.Served, func(repo Repo) bool { return strings.EqualFold(repo.Name, name) })
	}
	for _, item := range r.Repos {
		m := repoItem.FindStringSubmatch(item)
		if m == nil || m[3] != "" && !filepath.IsLocal(m[3]) {
			return fmt.Errorf("remote.repos (ALLOWED_REPOS): %q must be owner/name[@ref][:folder]", item)
		} else if find(m[1]) >= 0 {
			return fmt.Errorf("remote.repos (ALLOWED_REPOS) lists %s twice", m[1])
		}
		r.Served = append(r.Served, Repo{Name: m[1], Ref: m[2], Subdir: m[3]})
	}
	for name, command := range r.TestCommands {
		if find(name) < 0 {
			return fmt.Errorf("remote.test_commands (TEST_COMMANDS) names %q, which ALLOWED_REPOS does not list", name)
		}
		if r.Served[find(name)].TestCommand, err = SplitCommand(command); err != nil {
			return fmt.Errorf("remote.test_commands (TEST_COMMANDS): %w", err)
		}
	}
	return nil
}
