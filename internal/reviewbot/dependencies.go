package reviewbot

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"understudy/internal/sandbox"
	"understudy/policy"
)

// readDependencies takes them from the base, so that the change cannot ask for another project's packages.
func (v *run) readDependencies(ctx context.Context, session *sandbox.Session, base string) (*policy.Dependencies, error) {
	listed, err := git(ctx, session, "ls-tree", "-r", "-z", "--name-only", base)
	if err != nil {
		return nil, err
	}
	manifests, err := readFiles(ctx, session, base, slices.DeleteFunc(strings.Split(listed, "\x00"), func(name string) bool { return !policy.IsManifest(name) }))
	if err != nil {
		return nil, err
	}
	d := &policy.Dependencies{Manifests: map[string]string{}}
	for name, content := range manifests {
		d.Manifests[name] = string(content)
	}
	imports, err := git(ctx, session, "--no-literal-pathspecs", "grep", "-h", "-o", "-I", "-E", `^\s*(import|from) +[A-Za-z_][A-Za-z0-9_.]*( +import +[A-Za-z0-9_]+)?`, base, "--", "*.py")
	if refusal, ok := errors.AsType[gitError](err); err != nil && (!ok || refusal.said != "") { // or else it found none
		return nil, err
	}
	d.Names = append(modulesIn(imports), "pytest") // which runs a finding's test
	for _, check := range v.Checks {
		d.Names = append(d.Names, check.Text)
	}
	for _, step := range session.Config.Sandbox.Setup {
		d.Names = append(d.Names, step.Argv...)
	}
	return d, nil
}

// modulesIn returns each module of Python's import statements, and each package above it.
func modulesIn(imports string) (modules []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(imports) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word == "import" || word == "from" })
		for module := strings.Join(words, "."); module != "" && !seen[module]; module = strings.TrimSuffix(module, path.Ext(module)) {
			seen[module], modules = true, append(modules, module)
		}
	}
	return modules
}
