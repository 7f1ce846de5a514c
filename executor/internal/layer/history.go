package layer

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor/internal/history"
	"understudy/executor/internal/shelf"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

// ErrOutdated reports that trees must be scanned again.
var ErrOutdated = errors.New("the host kept making secrets while the project was read")

// CopyGit gives each tree that holds a repository a copy of git's folders, without what the trees hide.
// The trees are all that one container shows of the user's. Since git is read after them, it may have a secret
// that they know nothing of: rescan, which gives the roots as they are by then, tells.
func CopyGit(ctx context.Context, copier *history.Copier, trees []*Tree, rescan func() ([]*Tree, error), on func() (shelf.Shelf, error)) error {
	if !slices.ContainsFunc(trees, func(t *Tree) bool { return len(t.gitDirs) > 0 }) {
		return nil
	}
	kept, err := on()
	if err != nil {
		return err
	}
	checkouts, version := findCheckouts(trees), versionOfGit(trees)
	var shown []string
	rulesKey := ""
	for _, t := range trees {
		shown = append(shown, t.Root)
		if !t.programs {
			rulesKey += t.scope.DenyKey()
		}
	}
	for _, t := range trees {
		folders := t.gitFolders(checkouts)
		if len(folders) == 0 {
			continue
		}
		copied, err := copier.Copy(ctx, kept, history.Request{
			Root: t.Root, Folders: folders, Shown: shown, Denied: t.denies, Withheld: t.withholds, RulesKey: rulesKey, Version: version,
			Confirm: func() error { return confirm(trees, rescan) },
		})
		if err != nil {
			return err
		}
		t.Mask.Layers = copied.Layers
		t.Mask.unreadable = append(t.Mask.unreadable, copied.Failures...)
	}
	return nil
}

// confirm looks for a file that has come to be hidden by another name than its own.
func confirm(trees []*Tree, rescan func() ([]*Tree, error)) error {
	roots, err := rescan()
	if err != nil {
		return err
	}
	known := pathSet{}
	for _, t := range trees {
		maps.Copy(known, setOf(t.Mask.Hide))
	}
	for _, root := range roots {
		for _, path := range root.Mask.Hide {
			if !known.covers(path) && root.scope.Classify(path, false).Secrecy != policy.Secret {
				return ErrOutdated
			}
		}
	}
	return nil
}

// versionOfGit covers the listings of git's folders, and all that the trees hide.
func versionOfGit(trees []*Tree) string {
	hash, isSettled := sha256.New(), true
	var times []byte
	for _, t := range trees {
		fmt.Fprintf(hash, "%q %q\n", t.Mask.Hide, slices.Sorted(maps.Keys(t.Mask.Replace)))
		for _, a := range t.aliases {
			fmt.Fprintf(hash, "%q %q\n", a.link, a.real)
		}
		t.top.eachMarked(t.Root, func(_ string, top *folder) {
			if top.ofGit {
				times, isSettled = top.appendTimes(times), isSettled && top.allSettled()
			}
		})
	}
	if !isSettled {
		return ""
	}
	hash.Write(times)
	return string(hash.Sum(nil))
}

func (f *folder) appendTimes(to []byte) []byte {
	to = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(to, f.ino), uint64(f.ctime.UnixNano()))
	for _, sub := range f.subs {
		to = sub.appendTimes(to)
	}
	return to
}

func (f *folder) allSettled() bool {
	return f.settled && !slices.ContainsFunc(f.subs, func(sub *folder) bool { return !sub.allSettled() })
}

// findCheckouts returns the work trees that are shown, by the real paths of their git folders.
func findCheckouts(trees []*Tree) map[string]*checkout {
	found := map[string]*checkout{}
	for _, t := range trees {
		t.top.eachMarked(t.Root, func(dir string, f *folder) {
			if !f.has(".git") {
				return
			}
			if repo, ok := gitrepo.At(dir); ok {
				found[policy.RealPath(repo.GitDir)] = &checkout{top: dir, tree: t, scope: t.scope}
			}
		})
	}
	return found
}

// gitFolders lists the tree's, with those of submodules and linked work trees.
func (t *Tree) gitFolders(checkouts map[string]*checkout) (folders []history.Folder) {
	hidden, judged := setOf(t.Mask.Hide), map[string]bool{}
	var add func(dir string, f *folder)
	add = func(dir string, f *folder) {
		if f.gitDir {
			one := history.Folder{Repo: gitrepo.In(dir, dir)}
			one.CommonDir = policy.RealPath(one.CommonDir)
			if c := checkouts[dir]; c != nil {
				one.Top, one.Rules, judged[one.CommonDir] = c.top, c, true
				one.IsUsers = func() bool { return t.checkedOutHere(one.Repo) }
			}
			folders = append(folders, one)
		}
		for i, name := range f.dirs {
			if !f.gitDir || name == "modules" || name == "worktrees" {
				add(dir+sep+name, f.subs[i])
			}
		}
	}
	for _, dir := range t.gitDirs {
		if !hidden.covers(dir) {
			add(dir, t.find(dir))
		}
	}
	for i, f := range folders {
		if f.GitDir == f.CommonDir && !judged[f.CommonDir] { // it is bare, or no checkout of it is shown
			folders[i].Rules = &checkout{top: f.GitDir, tree: t, scope: t.scope.Over([]string{f.GitDir})}
		}
	}
	return folders
}

func (t *Tree) denies(dir string) bool { return t.scope.Classify(dir, true).Secrecy >= policy.Mixed }

// withholds selects what in git's folders the user has denied by its name, and any hook that is a secret.
func (t *Tree) withholds(path string) bool {
	class := t.scope.Classify(path, false)
	isHook := filepath.Base(filepath.Dir(path)) == "hooks"
	return class.Secrecy == policy.Secret && (isHook || class.Users && strings.Contains(class.Glob, ".git/"))
}

// checkout implements history.Rules by the mask of the tree that it lies in.
type checkout struct {
	top   string
	tree  *Tree
	scope *policy.Scope

	folders map[string]checkoutFolder
	hidden  pathSet
}

type checkoutFolder struct {
	rules  policy.Folder
	hidden bool
}

func (c *checkout) look(name string) (abs string, class policy.Class, hidden bool) {
	if c.folders == nil {
		c.folders, c.hidden = map[string]checkoutFolder{}, setOf(c.tree.Mask.Hide)
	}
	abs = c.top + sep + filepath.FromSlash(name)
	dir := abs[:strings.LastIndex(abs, sep)]
	f, known := c.folders[dir]
	if !known {
		f = checkoutFolder{c.scope.In(dir), c.hidden.covers(dir)}
		c.folders[dir] = f
	}
	return abs, classOf(f.rules.Classify(abs[len(dir)+1:]), abs, false, c.tree.aliases), f.hidden || c.hidden[abs]
}

func (c *checkout) Judge(name string, tracked func() bool) history.Verdict {
	abs, class, hidden := c.look(name)
	_, replaced := c.tree.Mask.Replace[abs]
	switch {
	case hidden, class.Secrecy == policy.Secret, class.Secrecy == policy.UnlessTracked && !tracked():
		return history.Hidden
	case replaced && filepath.Base(abs) != "config":
		return history.Replaced
	case slices.Contains(npmSettings, path.Base(name)):
		return history.IfClean
	}
	return history.Shown
}

func (c *checkout) HidesKeyAt(name string) bool {
	_, class, _ := c.look(name)
	return class.Secrecy != policy.Excepted && class.Secrecy != policy.Installed
}

func (c *checkout) HoldsToken(content []byte) bool { return npmSecret.Match(content) }
