package config

import (
	"os"
	"testing"

	. "understudy/internal/dev/testkit"
)

func loadText(t *testing.T, content string) (*Config, error) {
	dir := Dir(t)
	Tree{"config.yaml": content}.Write(t, dir)
	return Load(dir + "/config.yaml")
}

func TestAProjectHasItsOwnSandbox(t *testing.T) {
	c, err := loadText(t, `
sandbox: {memory: 1GiB, allow_hosts: [all.invalid], setup: [{argv: [x], key_files: [y]}]}
projects:
  - {path: /src/app, check: [npm, test], sandbox: {memory: 2GiB, setup: []}}
  - {path: /src/app/api, sandbox: {allow_hosts: [api.invalid], show_repository: no}}`)
	Check(t, err)
	app, api, other := c.For("/src/app/web"), c.For("/src/app/api"), c.For("/src/app2")
	Equal(t, []Size{app.Sandbox.Memory, api.Sandbox.Memory, other.Sandbox.Memory}, []Size{2 << 30, 1 << 30, 1 << 30})
	Equal(t, []int{len(app.Sandbox.Setup), len(api.Sandbox.Setup), len(app.Project.Check), len(other.Project.Check)}, []int{0, 1, 2, 0})
	Equal(t, []bool{api.Sandbox.Hosts.Lists("api.invalid", 443), api.Sandbox.Hosts.Lists("all.invalid", 443), other.Sandbox.Hosts.Lists("api.invalid", 443)}, []bool{true, false, false})
	Equal(t, []bool{app.Sandbox.ShowRepository, api.Sandbox.ShowRepository}, []bool{true, false})

	for projects, want := range map[string]string{
		`[{check: [a]}]`:                            "item 1: path must name",
		`[{path: /a, check: [npm test]}]`:           "check must give the program",
		`[{path: /a, sandbox: {memory: lots}}]`:     `sandbox.memory is "lots"`,
		`[{path: /a, sandbox: {allow_host: [a]}}]`:  "allow_hosts",
		`[{path: /a, sandbox: {allow_hosts: [/]}}]`: "item 1: sandbox.allow_hosts",
		`[{path: /a}, {path: /a/}]`:                 "items 1 and 2",
	} {
		_, err := loadText(t, "projects: "+projects)
		WantError(t, err, want)
	}
}

func TestAVariableSetsAList(t *testing.T) {
	t.Setenv("UNDERSTUDY_SANDBOX_ALLOW_HOSTS", "a.invalid, b.invalid:8080")
	t.Setenv("UNDERSTUDY_ALLOWED_ROOTS", "/a b:/c")
	t.Setenv("UNDERSTUDY_DENY_GLOBS", `["*.{a,b}"]`)
	t.Setenv("UNDERSTUDY_SANDBOX_SETUP", `[{argv: [npm, ci], key_files: [lock]}]`)
	t.Setenv("UNDERSTUDY_PORT", "tcp://service")
	c, err := loadText(t, "deny_globs: [own]\nsandbox: {allow_hosts: [file.invalid]}\nprojects: [{path: /p, sandbox: {allow_hosts: [p.invalid]}}]")
	Check(t, err)
	c = c.For("/p")
	Equal(t, [][]string{c.Sandbox.AllowHosts, c.AllowedRoots, c.DenyGlobs, c.Sandbox.Setup[0].Argv},
		[][]string{{"a.invalid", "b.invalid:8080"}, {"/a b", "/c"}, {"own", "*.{a,b}"}, {"npm", "ci"}})
	WantText(t, c.Warnings[0], "UNDERSTUDY_PORT is not used")

	for _, bad := range [][3]string{
		{"UNDERSTUDY_DENY_GLOB", "prod.yml", "nearest is UNDERSTUDY_DENY_GLOBS"}, {"UNDERSTUDY_PROVIDERS_LOCAL_TYPE", "ollama", "sets no key"},
		{"UNDERSTUDY_DENY_GLOBS", "[Ss]ecret*,*.yml", "more after"}, {"UNDERSTUDY_DENY_GLOBS", "*.yml *.txt", "two globs"},
		{"UNDERSTUDY_DENY_GLOBS", "*.{a,b}", "write it as a list"}, {"UNDERSTUDY_SANDBOX_SETUP", "npm ci", "in YAML or JSON"}, {"UNDERSTUDY_SANDBOX_SETUP", "[{arg: 1}]", "unknown key"},
	} {
		t.Run(bad[1], func(t *testing.T) {
			t.Setenv(bad[0], bad[1])
			_, err := loadText(t, "")
			WantError(t, err, bad[0], bad[2])
		})
	}
}

func TestAnEntryIsWrittenOnceAndKeepsTheRest(t *testing.T) {
	c, err := loadText(t, "# mine\nprojects:\n  - path: /src/app\n    sandbox:\n      memory: 8GiB # much\n")
	Check(t, err)
	entry := Entry{Path: "/src/app", Check: []string{"true"}, Setup: []Setup{{Argv: []string{"npm", "ci"}, Dir: "web", KeyFiles: []string{"lock"}}}}
	_, revised, next, err := c.WithEntry(entry)
	Check(t, err)
	Equal(t, string(revised), `# mine
projects:
  - path: /src/app
    sandbox:
      memory: 8GiB # much
      setup:
        - argv: [npm, ci]
          dir: web
          key_files: [lock]
          allow_hosts: []
    check: ["true"]
`)
	Check(t, os.WriteFile(c.Path, revised, 0o600))
	old, again, _, err := next.WithEntry(entry)
	Check(t, err)
	Equal(t, again, old)
}
