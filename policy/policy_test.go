package policy_test

import (
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestGlobs(t *testing.T) {
	g, err := policy.ParseGlobs([]string{"./data/", "!data/public", "data/public/*.db"})
	Check(t, err)
	for rel, want := range map[string]string{"data/a": "./data/", "data/public/a": "", "data/public/a.db": "data/public/*.db", "x/data/a": ""} {
		Equal(t, g.Match(rel), want)
	}
	for glob, want := range map[string]string{"[": "not a valid glob", "": "not a valid glob", "/etc/x": "relative to a root", "~/x": "relative to a root"} {
		_, err := policy.ParseGlobs([]string{glob})
		WantError(t, err, want)
	}
}

func TestRoots(t *testing.T) {
	dir := Dir(t)
	Tree{"home/project/sub": Folder, "home/file": "", "link": Link + "home/project"}.Write(t, dir)
	scope := policy.NewScope(policy.Rules{Home: dir + "/home", Roots: []policy.Root{
		{Path: dir + "/link", Source: policy.FromConfig},
		{Path: "/", Source: policy.FromConfig},
		{Path: dir + "/none", Source: policy.FromConfig},
		{Path: dir + "/home/file", Source: policy.FromClient},
		{Path: dir, Source: policy.FromClient},
		{Path: dir + "/home/project/sub", Source: policy.FromClient},
		{Path: dir + "/home", Source: policy.FromCwd},
		{Path: dir + "/home/project", Source: policy.FromCwd},
	}})
	Equal(t, scope.Roots(), []policy.Root{{Path: dir + "/home/project", Source: policy.FromConfig}, {Path: dir + "/home/project/sub", Source: policy.FromClient}})
	Equal(t, scope.Tops(), []string{dir + "/home/project"})
	Equal(t, len(scope.Refused()), 5)
	WantText(t, strings.Join(scope.Refused(), "\n"), "whole file system", "no such file", "not a folder", "whole home folder")

	_, err := policy.NewScope(policy.Rules{Home: dir, Roots: []policy.Root{{Path: dir, Source: policy.FromCwd}}}).Resolve("")
	WantError(t, err, "no root", "whole home folder", "allowed_roots")
}

func TestResolve(t *testing.T) {
	dir := Dir(t)
	Tree{"p/a": "", "p/.env": Link + "a", "p/x.key": "", "p/key": Link + "x.key", "p/out": Link + "..", "p/in": Link + "a", "p2/a": ""}.Write(t, dir)
	scope := Scope(t, dir+"/p")
	for path, want := range map[string]string{"": "/p", "in": "/p/a", "new/../new/file": "/p/new/file", "out/p/a": "/p/a"} {
		got, err := scope.Resolve(path)
		Check(t, err)
		Equal(t, got, dir+want)
	}
	for path, want := range map[string]string{"../p2/a": "outside the roots", "out/new": "outside the roots", "key": "deny_globs", ".env": "deny_globs"} {
		_, err := scope.Resolve(path)
		WantError(t, err, want)
	}
}

func TestProtected(t *testing.T) {
	root := Dir(t) + "/.config/project"
	Tree{"": Folder}.Write(t, root)
	scope := policy.NewScope(policy.Rules{Roots: []policy.Root{{Path: root}}, Guarded: []string{root + "/bin/understudy"}})
	for rel, want := range map[string]bool{
		"Agents.MD": true, "a/CLAUDE.md": true, ".mcp.json": true, ".github/workflows/ci.yml": true, ".envrc": true, "a/.vscode/tasks.json": true,
		"bin/understudy": true, "main.go": false, ".gitignore": false, "docs/readme.md": false,
	} {
		if got := scope.Protected(root + "/" + rel); (got != "") != want {
			t.Errorf("Protected(%q) = %q", rel, got)
		}
	}
	links := map[string]string{"in": "a/b", "abs": "/etc", "up": "..", "here": ".", "chain": "here/..", "hook": ".git/hooks", "loop": "loop"}
	for name, want := range map[string]bool{"in": false, "here": false, "loop": false, "abs": true, "up": true, "chain": true, "hook": true} {
		got := scope.ProtectedLink(root+"/"+name, func(abs string) (string, bool) {
			target, ok := links[strings.TrimPrefix(abs, root+"/")]
			return target, ok
		})
		if (got != "") != want {
			t.Errorf("ProtectedLink(%q) = %q", name, got)
		}
	}
}

func TestWhitelist(t *testing.T) {
	w := policy.DefaultWhitelist()
	Check(t, w.Check([]string{"git", "status"}))
	Check(t, w.Check([]string{"go"}))
	for argv, want := range map[string]string{"git": "first argument", "git|-c|x|status": "first argument", "./go": "not a whitelisted", "go test": "no shell"} {
		WantError(t, w.Check(strings.Split(argv, "|")), want)
	}
}

func TestChildEnv(t *testing.T) {
	server := map[string]string{"PATH": "/bin", "TOKEN": "x", "KEY": "x", "WANTED": "a=b"}
	lookup := func(name string) (string, bool) {
		value, ok := server[name]
		return value, ok
	}
	Equal(t, policy.ChildEnv(lookup, []string{"WANTED", "KEY", "UNSET", "CI=1"}, []string{"KEY"}), []string{"CI=1", "PATH=/bin", "WANTED=a=b"})
}

func TestANarrowScopeDeniesWhatTheWideOneDid(t *testing.T) {
	root := Dir(t)
	deny, err := policy.ParseDeny([]string{"app/private"})
	Check(t, err)
	narrow := policy.NewScope(policy.Rules{Deny: deny, Roots: []policy.Root{{Path: root, Source: policy.FromConfig}}}).Narrow(root + "/app")
	WantError(t, narrow.Check(root+"/app/private/a"), "denied")
	WantError(t, narrow.Check(root+"/other"), "outside")
	Check(t, narrow.Check(root+"/app/a"))
}
