package policy_test

import (
	"testing"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

func TestWhichRootsShowTheirRepository(t *testing.T) {
	NeedPrograms(t, "git")
	home := Dir(t)
	Shell(t, home, `for repo in . .config src; do mkdir -p $repo/a/b; git init -q $repo; done; echo out >src/.gitignore; mkdir src/out src/c`)
	cwd := func(path string) policy.Root { return policy.Root{Path: home + path, Source: policy.FromCwd} }
	allowed := policy.Root{Path: home + "/src/a", Source: policy.FromConfig}
	for _, c := range []struct {
		roots []policy.Root
		want  string
	}{
		{[]policy.Root{cwd("/src/a/b")}, "/src"},
		{[]policy.Root{{Path: home + "/src/a", Source: policy.FromClient}, cwd("/src/c")}, "/src"},
		{[]policy.Root{allowed}, "/src/a"},
		{[]policy.Root{allowed, cwd("/src/a/b")}, "/src/a"},
		{[]policy.Root{cwd("/src/out")}, "/src/out"},
		{[]policy.Root{cwd("/a/b")}, "/a/b"},
		{[]policy.Root{cwd("/.config/a")}, "/.config/a"},
	} {
		scope := policy.NewScope(policy.Rules{Roots: c.roots, Home: home, ShowsRepository: func(string) bool { return true }})
		Equal(t, scope.Shown(), []string{home + c.want})
		WantError(t, scope.Check(home+"/src/.gitignore"), "outside the roots")
		Equal(t, scope.Narrow(c.roots[0].Path).Shown(), []string{c.roots[0].Path})
	}
}

func TestDenyGlobsHoldAroundARoot(t *testing.T) {
	NeedPrograms(t, "git")
	top := Dir(t)
	Shell(t, top, `git init -q; mkdir api`)
	deny, err := policy.ParseDeny([]string{"config/prod.yaml", "app/[id]/keys.json", "!.env.local", "!app/[id]/.env"})
	Check(t, err)
	scope := policy.NewScope(policy.Rules{
		Roots: []policy.Root{{Path: top + "/api", Source: policy.FromCwd}}, Home: "/nowhere", Deny: deny, ShowsRepository: func(string) bool { return true },
	})
	for name, want := range map[string]bool{
		"config/prod.yaml": true, "api/config/prod.yaml": true, "web/.env": true, "app/[id]/keys.json": true, "api/.env.local": false, "app/[id]/.env": false, "web/main.go": false,
	} {
		Equal(t, scope.Denied(top+"/"+name), want)
	}
}
