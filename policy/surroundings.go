package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/internal/sys/gitrepo"
	"understudy/internal/sys/inode"
)

// systemFolders are never shown for being a repository's, as /etc is under etckeeper.
var systemFolders = []string{"/etc", "/run", "/tmp", "/usr", "/usr/local", "/var/tmp"}

// repositoryAround returns the top of the repository that a root is a subfolder of, if that may be shown.
func repositoryAround(root, home string) (top string, ok bool) {
	repo, found := gitrepo.Find(root)
	if !found || repo.Top == root || repo.IgnoreAbove(root).All() {
		return "", false
	}
	isSystems := slices.ContainsFunc(systemFolders, func(dir string) bool { return Within(repo.Top, dir) })
	if isSystems || holdsSettings(repo.Top, RealPath(home)) || !sameOwner(root, filepath.Join(repo.Top, ".git")) {
		return "", false
	}
	return repo.Top, true
}

// holdsSettings reports the home folder, what holds it, and a hidden folder in it. Those are repositories of dotfiles.
func holdsSettings(dir, home string) bool {
	return Within(dir, home) || filepath.Dir(dir) == home && strings.HasPrefix(filepath.Base(dir), ".")
}

// sameOwner keeps another user's .git, in a folder above, from choosing what is shown. Git refuses that too.
func sameOwner(a, b string) bool {
	x, errA := os.Lstat(a)
	y, errB := os.Lstat(b)
	return errA == nil && errB == nil && inode.Of(x).UID == inode.Of(y).UID
}

// surround notes the repositories around the roots. One in an entry of allowed_roots has none: the entry is the user's limit.
func (s *Scope) surround(r Rules) {
	for _, root := range s.roots {
		isLimited := slices.ContainsFunc(s.roots, func(o Root) bool { return o.Source == FromConfig && Within(o.Path, root.Path) })
		if isLimited || r.ShowsRepository == nil || !r.ShowsRepository(root.Path) {
			continue
		}
		if top, ok := repositoryAround(root.Path, r.Home); ok && !s.Shows(top) && !s.isHidden(top) {
			s.around = append(s.around, top)
		}
	}
}

// Shown returns the outermost folders that a container has of the projects: the roots, or the repositories around them.
// Only what lies in a root may be named in a call, or be changed.
func (s *Scope) Shown() (shown []string) {
	all := slices.Concat(s.Tops(), s.around)
	for _, dir := range s.Tops() {
		for _, outer := range all {
			if Within(outer, dir) {
				dir = outer
			}
		}
		if !slices.Contains(shown, dir) {
			shown = append(shown, dir)
		}
	}
	return shown
}

// Shows reports whether a real path lies in one of Shown.
func (s *Scope) Shows(path string) bool { return s.ShownAbove(path) != "" }

// ShownAbove returns the one of Shown that holds a real path, or "".
func (s *Scope) ShownAbove(path string) string {
	for _, dir := range s.Shown() {
		if Within(dir, path) {
			return dir
		}
	}
	return ""
}

// ResolveShown is Resolve for a folder to run in, which may lie around the roots.
func (s *Scope) ResolveShown(path string) (string, error) {
	abs, err := s.Abs(path)
	if err != nil {
		return "", err
	}
	real := RealPath(abs)
	if s.Contains(real) || s.Denied(abs) {
		return s.Resolve(path)
	}
	return real, s.CheckShown(real)
}

// CheckShown is Check for a path that is only read, and so may lie around the roots.
func (s *Scope) CheckShown(path string) error {
	if why := s.deniedBy(path, isFolder(path)); why != "" {
		return fault.Denied.Errorf("%s is denied: %s", path, why)
	} else if !s.Shows(path) {
		return s.Check(path)
	}
	return nil
}

// classifyAround is Classify for a path in no root. The folders on the way to a root are always shown.
func (s *Scope) classifyAround(abs string, isDir bool) Class {
	strictest, found := Class{Secrecy: Ordinary}, false
	if isDir && slices.ContainsFunc(s.roots, func(r Root) bool { return Within(abs, r.Path) }) {
		return strictest
	}
	for _, top := range s.around {
		if rel, ok := below(top, abs); !ok || rel == "" {
			continue
		}
		if class := s.classifyBelow(top, abs, isDir); !found || class.Secrecy > strictest.Secrecy {
			strictest, found = class, true
		}
	}
	return strictest
}
