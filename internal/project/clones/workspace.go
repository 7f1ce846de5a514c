// Package clones finds the project that a repository tool works on: a root,
// or in remote mode a clone that the server keeps fresh.
package clones

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/forge"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/text"
	"understudy/policy"
)

// Workspace is a project, which stays as it is until Release.
type Workspace struct {
	Name        string
	Scope       *policy.Scope
	Dir         string
	TestCommand []string // nil: it is detected
	Behind      error    // set if it is a clone that is known to be out of date
	Release     func()
}

// Open returns the project that a call names. dir may be relative to it. In local mode, c is nil.
func (c *Clones) Open(cfg *config.Config, scope *policy.Scope, repo, dir string) (*Workspace, error) {
	if c == nil {
		dir, err := scope.Resolve(dir)
		if err != nil {
			return nil, err
		}
		if repo != "" {
			if origin, _ := forge.RepoAt(originOf(dir)); !strings.EqualFold(origin.String(), repo) {
				return nil, fmt.Errorf("this server works on %s, which is no clone of %q; leave repo out", dir, text.Shorten(repo, 100))
			}
		}
		return &Workspace{Name: dir, Scope: scope, Dir: dir, TestCommand: cfg.Tests.Argv, Release: func() {}}, nil
	}
	chosen, err := c.find(repo)
	if err != nil {
		return nil, err
	}
	root, release, err := chosen.hold()
	if err != nil {
		return nil, err
	}
	w := &Workspace{Name: chosen.Name, Scope: scope.Narrow(root), TestCommand: chosen.TestCommand, Behind: chosen.lag(), Release: release}
	if w.Dir, err = w.Scope.Resolve(dir); err != nil || dir != "" && !filepath.IsLocal(dir) {
		release()
		return nil, fmt.Errorf("cwd must be a folder of %s, relative to its top", chosen.Name)
	}
	return w, nil
}

// Repo returns the repository on GitHub that a call names, or else the project's. In local mode, c is nil.
func (c *Clones) Repo(scope *policy.Scope, owner, name string) (forge.Repo, error) {
	if owner != "" && name == "" || owner == "" && name != "" && !strings.Contains(name, "/") {
		return forge.Repo{}, errors.New("give both owner and repo, or neither")
	}
	full := strings.TrimPrefix(owner+"/"+name, "/")
	if c != nil {
		chosen, err := c.find(full)
		if err != nil {
			return forge.Repo{}, err
		}
		if !forge.Serves(c.site) {
			return forge.Repo{}, fmt.Errorf("%s is cloned from a host that is not GitHub's, nor that of GITHUB_API_URL, so its issues cannot be read", chosen.Name)
		}
		full = chosen.Name
	}
	if full != "" {
		return forge.ParseRepo(full)
	}
	dir, err := scope.Resolve("")
	if err != nil {
		return forge.Repo{}, err
	}
	address := originOf(dir)
	origin, err := forge.RepoAt(address)
	if err != nil || !forge.Serves(address) {
		return forge.Repo{}, fmt.Errorf("%s has no remote named origin on GitHub; give owner and repo, or set GITHUB_API_URL for a GitHub of your own", dir)
	}
	return origin, nil
}

// originOf returns the address of a folder's origin, or "".
func originOf(dir string) string {
	if repo, ok := gitrepo.Find(dir); ok {
		return repo.Origin()
	}
	return ""
}

func (c *Clones) find(name string) (*clone, error) {
	if name == "" && len(c.all) == 1 {
		return c.all[0], nil
	}
	if i := slices.IndexFunc(c.all, func(one *clone) bool { return strings.EqualFold(one.Name, name) }); i >= 0 {
		return c.all[i], nil
	}
	var names []string
	for _, one := range c.all {
		names = append(names, one.Name)
	}
	if name == "" {
		return nil, fmt.Errorf("give repo, as one of %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("%q is not in ALLOWED_REPOS; this server has %s", text.Shorten(name, 100), strings.Join(names, ", "))
}
