package config

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// home gives the test a home folder with files, and no variable that the config reads.
func home(t *testing.T, files Tree) string {
	dir := Dir(t)
	files.Write(t, dir)
	for _, item := range os.Environ() {
		name, _, _ := strings.Cut(item, "=")
		if slices.ContainsFunc([]string{"UNDERSTUDY_", "LOCAL_", "XDG_", "OLLAMA_"}, func(p string) bool { return strings.HasPrefix(name, p) }) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", dir)
	return dir
}

const ownFile = ".config/understudy/config.yaml"

func load(t *testing.T, content string) (*Config, error) {
	home(t, Tree{ownFile: content})
	return Load("")
}

func TestNoFileIsNeeded(t *testing.T) {
	dir := home(t, Tree{"project/config.yaml": "write_mode: write", "project/.understudy.yaml": "write_mode: write"})
	t.Chdir(dir + "/project")
	t.Setenv("OLLAMA_HOST", "0.0.0.0:1234")
	c, err := Load("")
	Check(t, err)
	Equal(t, c.WriteMode, Propose)
	Equal(t, c.StateDir, dir+"/.local/state/understudy")
	Equal(t, c.Scope(policy.Client()).Roots(), []policy.Root{{Path: dir + "/project", Source: policy.FromCwd}})
	Equal(t, c.Providers["local"].BaseURL, "http://127.0.0.1:1234")
	Check(t, c.MayRun([]string{"go", "test"}))
	_, err = Load("missing.yaml")
	WantError(t, err, "missing.yaml", "no such file")
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const clean = "write_mode: write\nlimits:\n  max_steps: 7\nproviders:\n  My.Box: {type: ollama, base_url: 'http://box:1'}\n" +
		"command_whitelist:\n  commands:\n    python3.11: {}\n    Rscript:\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{
		clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), string(wide), "---\n" + strings.Replace(clean, "7", `"7"`, 1),
		strings.Replace(clean, "http://box:1", "box:1/v1/", 1), strings.Replace(clean, "7", "7.0", 1),
		"{\n\t\"write_mode\": \"write\", \"limits\": {\"max_steps\": 7},\n\t\"providers\": {\"My.Box\": {\"type\": \"ollama\", \"base_url\": \"http://box:1\"}}," +
			`"command_whitelist": {"commands": {"python3.11": {"allow_args": null}, "Rscript": {}}}}`,
	} {
		c, err := load(t, content)
		Check(t, err)
		Equal(t, c.WriteMode, Write)
		Equal(t, c.Limits.MaxSteps, 7)
		Equal(t, c.Providers[c.DefaultProvider].BaseURL+" "+c.DefaultProvider, "http://box:1 My.Box")
		Equal(t, c.CommandWhitelist.Commands, policy.Whitelist{"python3.11": {}, "Rscript": {}})
	}
}

func TestSizesAndHomePathsAsPeopleTypeThem(t *testing.T) {
	for _, size := range []string{"2g", "2G", "2GiB", "2 GB", "2048m", "2147483648"} {
		c, err := load(t, "state_dir: ~/kept\nsandbox: {memory: "+size+"}")
		Check(t, err)
		Equal(t, c.Sandbox.Memory, 2<<30)
		Equal(t, c.StateDir, os.Getenv("HOME")+"/kept")
	}
	_, err := load(t, "sandbox: {memory: plenty}")
	WantError(t, err, "sandbox.memory", "plenty")
}

func TestBrokenFiles(t *testing.T) {
	for content, want := range map[string]string{
		"deny_glob: [x]":                                       `line 1: unknown key "deny_glob"; the nearest is "deny_globs"`,
		"max_steps: 3":                                         `the nearest is "limits.max_steps"`,
		"providers: {a: {type: ollama, url: x}}":               `unknown key "providers.a.url"`,
		"deny_globs: x":                                        "deny_globs must be a list",
		"deny_globs:\n- !x":                                    "put the value in quotes",
		"deny_globs: ['/x']":                                   "relative to a root",
		"\nlimits: {max_steps: many}":                          `line 2: limits.max_steps is "many"`,
		"limits: {max_steps: 0}":                               "more than 0",
		"write_mode: yolo":                                     "must be one of [propose write ask]",
		"providers: {a: {type: x}}":                            "providers.a.type",
		"default_provider: b":                                  "default_provider",
		"locked: true\nlocked: false":                          "already defined",
		"locked: true\n---\nlocked: false":                     "more than one document",
		"sandbox: {memory: 4}":                                 "sandbox.memory is 4 bytes",
		"sandbox: {allow_hosts: [a/b]}":                        "sandbox.allow_hosts",
		"sandbox: {setup: [{argv: [npm ci], key_files: [a]}]}": "as in [npm, ci]",
		"sandbox: {setup: [{argv: [npm], key_files: [../a]}]}": "key_files",
		"a: [":       "neither YAML nor JSON",
		"a:\n\tb: 1": "line 2: found character that cannot start any token; look for a tab",
		"just words": "keys with values",
		"{\"deny_globs\": [\"\\ud83d\\ude00\"],\n}": "line 2: invalid character '}'",
	} {
		_, err := load(t, content)
		WantError(t, err, "config.yaml", want)
	}
}

func TestEnvironmentOverridesTheFile(t *testing.T) {
	home(t, Tree{ownFile: "limits: {max_steps: 7}\nproviders: {local: {type: ollama, api_key_env: KEY}}\nsandbox: {env: [KEY]}"})
	t.Setenv("UNDERSTUDY_LIMITS_MAX_STEPS", "9")
	t.Setenv("UNDERSTUDY_LIMITS_MAX_READ_BYTES", "2MiB")
	t.Setenv("LOCAL_LLM_RUN_COMMAND", "0")
	t.Setenv("KEY", "SECRET")
	c, err := Load("")
	Check(t, err)
	Equal(t, c.Limits.MaxSteps, 9)
	Equal(t, c.Limits.MaxReadBytes, 2<<20)
	WantError(t, c.MayRun([]string{"ls"}), "LOCAL_LLM_RUN_COMMAND=1")
	Equal(t, strings.Contains(strings.Join(c.ChildEnv(), " "), "SECRET"), false)
	t.Setenv("UNDERSTUDY_LOCKED", "perhaps")
	_, err = Load("")
	WantError(t, err, "UNDERSTUDY_LOCKED", "true or false")
}

func TestOpenAIMCPsFile(t *testing.T) {
	const old = `{"$schema": "x", "deny_globs": ["**/*.db"], "command_whitelist": {"commands": {}}}`
	home(t, Tree{".config/openai-mcp/config.json": old, "elsewhere.json": old})
	for _, named := range []string{"", "~/elsewhere.json"} {
		t.Setenv("LOCAL_LLM_CONFIG", named)
		c, err := Load("")
		Check(t, err)
		c.AllowedRoots = []string{Dir(t)}
		for _, name := range []string{"a.db", ".env"} {
			Equal(t, c.Scope(policy.Client()).Denied(c.AllowedRoots[0]+"/"+name), true)
		}
		Equal(t, c.RunCommand, false)
		Equal(t, len(c.CommandWhitelist.Commands), 0)
		Equal(t, c.Warnings, nil)
	}
}

func TestAMisspeltKeyStopsOpenAIMCPsFileToo(t *testing.T) {
	for _, key := range []string{"deny_glob", "denyGlobs", "deny", "trustCwd", "run_comand", "sandbx"} {
		home(t, Tree{".config/openai-mcp/config.json": `{"` + key + `": false}`})
		_, err := Load("")
		WantError(t, err, "unknown key", key)
	}
}

func TestSavingKeepsTheRest(t *testing.T) {
	dir := home(t, Tree{"dotfiles/own": "# mine\nlimits:\n  max_steps: 7 # few\n", ownFile: Link + "../../dotfiles/own", "c.json": `{"locked": false}`})
	t.Setenv("UNDERSTUDY_DEFAULT_MODEL", "from-the-environment")
	for _, flag := range []string{"", dir + "/c.json"} {
		c, err := Load(flag)
		Check(t, err)
		live := NewLive(c)
		Check(t, live.SetWriteMode(Write, true))
		removed, err := live.UpdateWhitelist(policy.Whitelist{"Tool.x": {AllowArgs: []string{"1"}}}, []string{"make", "never"})
		Check(t, err)
		Equal(t, removed, []string{"make"})
		c, err = Load(flag)
		Check(t, err)
		Equal(t, c.WriteMode, Write)
		Equal(t, c.CommandWhitelist, live.Now().CommandWhitelist)
		Check(t, c.MayRun([]string{"Tool.x", "1"}))
		WantError(t, c.MayRun([]string{"make"}), "not a whitelisted")
	}
	files := ReadTree(t, dir)
	WantText(t, files["dotfiles/own"], "# mine", "# few")
	WantText(t, files["c.json"], "{\n  \"locked\": false,\n  \"write_mode\": \"write\"")
	Equal(t, strings.Contains(files["dotfiles/own"]+files["c.json"], "from-the-environment"), false)
}

func TestLocked(t *testing.T) {
	c, err := load(t, "locked: true")
	Check(t, err)
	live := NewLive(c)
	WantError(t, live.SetWriteMode(Write, false), "locked")
	_, err = live.UpdateWhitelist(policy.Whitelist{"sh": {}}, nil)
	WantError(t, err, "locked")
	Equal(t, live.Now() == c, true)
}

func TestLocalWorkersVariablesCount(t *testing.T) {
	dir := home(t, Tree{"a": Folder, "b": Folder, "here": Folder})
	t.Chdir(dir + "/here")
	for name, value := range map[string]string{
		"OLLAMA_URL": "http://127.0.0.1:9/", "LOCAL_WORKER_MODEL": "any:1b", "LOCAL_WORKER_MAX_CTX": "32768", "LOCAL_WORKER_ROOTS": dir + "/a: ~/b:", "LOCAL_WORKER_BROWSER": "edge",
	} {
		t.Setenv(name, value)
	}
	c, err := Load("")
	Check(t, err)
	p, err := c.Provider("")
	Check(t, err)
	Equal(t, []any{p.BaseURL, p.DefaultModel, p.NumCtx, c.PDF.Browser, c.Scope(policy.Client()).Tops()}, []any{"http://127.0.0.1:9", "any:1b", 32768, "edge", []string{dir + "/a", dir + "/b"}})
}
