package change

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"understudy/executor"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// uncovering says, of each op that would leave a denied file open to `git add` or to the next container, which file that is.
func (s *Store) uncovering(ctx context.Context, scope *policy.Scope, ops Ops) (map[string]string, error) {
	rules, links := map[string][]byte{}, map[string]bool{}
	var roots []string
	for _, op := range ops {
		isRules := strings.EqualFold(path.Base(op.Path), ".gitignore") && !op.IsFolder()
		if isRules && op.New.Type == executor.File {
			var err error
			if rules[op.Abs()], err = s.Content(ctx, op.New); err != nil {
				return nil, err
			}
		} else if isRules {
			rules[op.Abs()] = nil // git reads none through a link
		}
		if op.Old.Type == executor.Symlink {
			links[op.Abs()] = true
		}
		if (isRules || links[op.Abs()]) && !slices.Contains(roots, op.Root) {
			roots = append(roots, op.Root)
		}
	}
	why := map[string]string{}
	for _, root := range roots {
		for _, secret := range findSecrets(scope, root) {
			name := filepath.ToSlash(strings.TrimPrefix(secret.path, root+string(filepath.Separator)))
			for _, link := range secret.by {
				if links[link] {
					why[link] = "a link by which " + name + " is denied"
				}
			}
			if !secret.isUnignoredBy(rules, root) {
				continue
			}
			for file := range rules {
				if policy.Within(filepath.Dir(file), secret.path) {
					why[file] = "git would stop ignoring " + name + ", which is denied"
				}
			}
		}
	}
	return why, nil
}

// secret is a file that no container has.
type secret struct {
	path string
	by   []string // the links through which it has a denied name
}

func (s secret) isUnignoredBy(rules map[string][]byte, root string) bool {
	repo, inRepo := gitrepo.Find(filepath.Dir(s.path))
	if !inRepo { // it may yet become one
		repo = gitrepo.In(filepath.Join(root, ".git"), root)
	}
	return !repo.IgnoresWith(s.path, rules) && repo.Ignores(s.path) && !gitrepo.Tracked(s.path)
}

// findSecrets passes over what it cannot read, as git does.
func findSecrets(scope *policy.Scope, root string) (all []secret) {
	var walk func(dir, alias string, by []string)
	index := &gitrepo.Index{}
	if repo, ok := gitrepo.Find(root); ok {
		if read, err := repo.Index(); err == nil {
			index = read
		}
	}
	visit := func(path, alias string, e fs.DirEntry, by []string) {
		if e.IsDir() {
			if e.Name() != ".git" && !scope.HidesNothingIn(path) {
				walk(path, alias, by)
			}
			return
		}
		class := scope.Classify(alias, false)
		mayBeKey := by == nil && class.MayHoldKey() && e.Type().IsRegular() && !index.HasFile(path)
		if class.Hides(path) || mayBeKey && holdsKey(path) {
			all = append(all, secret{path: path, by: by})
		}
	}
	walk = func(dir, alias string, by []string) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			path, named := filepath.Join(dir, e.Name()), filepath.Join(alias, e.Name())
			visit(path, named, e, by)
			if e.Type()&fs.ModeSymlink == 0 || by != nil || policy.HoldsPackages(dir) {
				continue
			}
			end, hops := policy.FollowLink(path, policy.ReadlinkOnHost)
			if info, err := os.Lstat(end); err == nil && policy.Within(root, end) && !policy.Within(end, path) {
				visit(end, named, fs.FileInfoToDirEntry(info), hops)
			}
		}
	}
	walk(root, root, nil)
	return all
}

func holdsKey(path string) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	holds, _ := policy.HoldsPrivateKey(f)
	return holds
}
