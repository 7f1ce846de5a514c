package host

import (
	"path/filepath"
	"slices"

	"understudy/executor/internal/depend"
	"understudy/policy"
)

// stores lists the folders in which tools gather the packages of all the user's projects, with what picks one project's.
// Of any other cache in the table of toolchains, a project that is not trusted gets nothing.
var stores = []struct {
	dirs string
	pick depend.Picker
}{
	{`$GOMODCACHE`, depend.GoModules},
	{`$CARGO_HOME/registry`, depend.Crates},
	{`$CARGO_HOME/git`, depend.CrateClones},
	{`$HOME/.m2/repository`, depend.MavenArtifacts},
	{`$GRADLE_USER_HOME/caches`, depend.GradleArtifacts},
	{`$npm_config_cache/_cacache`, depend.Tarballs},
	{`$YARN_CACHE_FOLDER $HOME/.yarn/berry/cache`, depend.YarnPackages},
}

// Where packages lie within a folder of the table of toolchains.
const (
	sitePackages = `site-packages lib/python3*/site-packages */lib/python3*/site-packages versions/*/lib/python3*/site-packages
		versions/*/envs/*/lib/python3*/site-packages envs/*/lib/python3*/site-packages
		installs/python/*/lib/python3*/site-packages python/*/lib/python3*/site-packages`
	globalModules = `lib/node_modules versions/node/*/lib/node_modules */installation/lib/node_modules global/*/node_modules
		installs/nodejs/*/lib/node_modules node/*/lib/node_modules tools/image/packages/*/lib/node_modules`
	innerStores = `store pkgs installs/golang/*/packages/pkg`
)

// limitPackages takes from the toolchains' folders, which are those from first on, all packages but the project's own.
func (b *builder) limitPackages(needs *depend.Needs, first int) {
	pickers := map[string]depend.Picker{}
	for _, t := range toolchains {
		for _, cache := range b.paths("", t.caches) {
			pickers[policy.RealPath(cache)] = depend.Nothing
		}
	}
	for _, s := range stores {
		for _, dir := range b.paths("", s.dirs) {
			pickers[policy.RealPath(dir)] = s.pick
		}
	}
	others := b.otherPackages(needs, "/usr/local")
	for _, site := range b.paths("/usr/local", "lib/python3*/dist-packages") {
		others = append(others, depend.OtherDistributions(needs, site)...)
	}
	for i := first; i < len(b.Dirs); i++ {
		dir := &b.Dirs[i]
		if pick := pickers[dir.Path]; pick != nil {
			picked := pick(needs, dir.Path)
			slices.Sort(picked)
			dir.Partial, dir.Only = true, slices.Compact(picked)
		} else if !dir.Vet {
			others = append(others, b.otherPackages(needs, dir.Path)...)
		}
	}
	for _, path := range others {
		isMounted := slices.ContainsFunc(b.Dirs[:first], func(d Dir) bool { return d.Vet && policy.Within(d.Path, path) })
		if !isMounted { // the user has asked for those
			b.hide = append(b.hide, filepath.Join(policy.RealPath(filepath.Dir(path)), filepath.Base(path)))
		}
	}
}

func (b *builder) otherPackages(needs *depend.Needs, dir string) []string {
	others := slices.DeleteFunc(b.paths(dir, innerStores), func(path string) bool { return !exists(path) })
	for _, site := range b.paths(dir, sitePackages) {
		others = append(others, depend.OtherDistributions(needs, site)...)
	}
	modules := b.paths(dir, globalModules)
	if filepath.Base(dir) == "node_modules" {
		modules = append(modules, dir)
	}
	for _, folder := range modules {
		others = append(others, depend.OtherModules(needs, folder)...)
	}
	return others
}
