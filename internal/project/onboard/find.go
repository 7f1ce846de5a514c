package onboard

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox"
	"understudy/internal/sys/fault"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// folder is one of the project's, as a container has it.
type folder struct {
	ctx     context.Context
	session *sandbox.Session
	path    string
}

func (f folder) at(dir string) folder { return folder{f.ctx, f.session, dir} }

func (f folder) has(name string) bool {
	info, err := f.session.Stat(f.ctx, filepath.Join(f.path, name))
	return err == nil && info.Type != executor.Absent
}

// text gives nothing for a file that cannot be read.
func (f folder) text(name string) string {
	content, _, _ := f.session.ReadText(f.ctx, filepath.Join(f.path, name))
	return content
}

func (f folder) wrapper(script, program string) string {
	if f.has(script) {
		return "./" + script
	}
	return program
}

// recipes returns the folder's, one for each ecosystem.
func (f folder) recipes() (found []recipe) {
	for _, r := range recipes {
		if !hasEcosystem(found, r.ecosystem) && f.has(r.mark) {
			found = append(found, r)
		}
	}
	return found
}

func hasEcosystem(among []recipe, name string) bool {
	return slices.ContainsFunc(among, func(r recipe) bool { return r.ecosystem == name })
}

// standsAlone lists the marks of a project that no folder above it installs for.
var standsAlone = lazy.Compile(`lock|shrinkwrap|workspace|^go\.work$|^settings\.gradle`)

// projectAround returns the folder that the installs for this one start in: a workspace's top, or else itself.
func (f folder) projectAround() string {
	project, open := f.path, []recipe(nil) // open are those that may belong to a folder further up
	top := f.session.Scope.ShownAbove(f.path)
	for dir, isFound := f.path, false; policy.Within(top, dir); dir = filepath.Dir(dir) {
		for _, r := range f.at(dir).recipes() {
			takesIn := hasEcosystem(open, r.ecosystem) && (r.ecosystem != "go" || r.mark == "go.work")
			if isFound && dir != project && !takesIn {
				continue
			}
			project, isFound = dir, true
			open = slices.DeleteFunc(open, func(o recipe) bool { return o.ecosystem == r.ecosystem })
			if !standsAlone.MatchString(r.mark) {
				open = append(open, r)
			}
		}
	}
	return project
}

// notOurs matches the folders whose packages the project's own work does not need.
var notOurs = lazy.Compile(`(^|/)(\.[^/]+|testdata|_*fixtures?_*|examples?|samples?|templates?|vendor|third[_-]party|node_modules|docs?|website|tests?|bench\w*|fuzz)/`)

const (
	maxManifests = 20_000
	maxSteps     = 20
)

// manifests lists the files below the folder that a recipe names, by their paths in it.
func (f folder) manifests() (names []string, err error) {
	named := map[string]bool{}
	for _, r := range recipes {
		for _, name := range append(slices.Clip(r.members), r.mark) {
			named[name] = true
		}
	}
	found, err := f.session.Search(f.ctx, executor.Query{Path: f.path, Names: true, Named: named, Max: maxManifests})
	for _, m := range found.Matches {
		if name := filepath.ToSlash(m.Path[len(f.path)+1:]); !notOurs.MatchString(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// step is an install that is proposed.
type step struct {
	config.Setup
	probes []string
}

// steps returns the installs of the folder, and of those below it that no outer one covers.
func (f folder) steps() (steps []step, err error) {
	manifests, err := f.manifests()
	if err != nil {
		return nil, err
	}
	dirs := []string{"."}
	for _, name := range manifests {
		dirs = append(dirs, path.Dir(name))
	}
	slices.Sort(dirs[1:])
	taken := map[string][]recipe{}
	for _, dir := range dirs {
		if _, isDone := taken[dir]; isDone {
			continue
		}
		in := f.at(filepath.Join(f.path, dir))
		taken[dir] = slices.DeleteFunc(in.recipes(), func(r recipe) bool { return isCovered(taken, dir, r) })
		for _, r := range taken[dir] {
			if argv := r.argv(in); argv != nil {
				setup := config.Setup{Argv: argv, Dir: strings.TrimPrefix(dir, "."), KeyFiles: r.keyFiles(in, dir, manifests)}
				steps = append(steps, step{setup, r.probes})
			}
		}
	}
	if len(steps) > maxSteps {
		return nil, fault.OverLimit.Errorf("%s has %d things to install, past the limit of %d; run it in the subfolder that you work in", f.path, len(steps), maxSteps)
	}
	return steps, nil
}

// isCovered reports whether a folder above installs for this one.
func isCovered(taken map[string][]recipe, dir string, r recipe) bool {
	for dir != "." {
		dir = path.Dir(dir)
		covers := func(outer recipe) bool {
			return outer.ecosystem == r.ecosystem && outer.mark != "go.mod" && !standsAlone.MatchString(r.mark)
		}
		if slices.ContainsFunc(taken[dir], covers) {
			return true
		}
	}
	return false
}

func (r recipe) keyFiles(in folder, dir string, manifests []string) []string {
	keys := append([]string{r.mark}, slices.DeleteFunc(slices.Clone(r.keys), func(name string) bool { return !in.has(name) })...)
	for _, name := range manifests {
		below, isBelow := strings.CutPrefix(name, dir+"/")
		if (isBelow || dir == ".") && slices.Contains(r.members, path.Base(name)) {
			keys = append(keys, below)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
