package policy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

// Rules is what a Scope is built from.
type Rules struct {
	Roots   []Root   // candidates, in order of precedence
	Home    string   // only the config may make it a root
	Deny    Deny     // anchored at each root, and at the top of its repository
	Hidden  []string // denied whatever the globs say: the server's state
	Guarded []string // protected wherever they lie: the server's config and binary

	// ShowsRepository, if set, says of a root whether the repository around it is wanted too.
	ShowsRepository func(root string) bool
}

// Scope answers the questions about paths for one call. It is immutable.
type Scope struct {
	roots   []Root
	around  []string // the tops of the repositories that are shown around them
	former  []Root   // those before Narrow: no helper is taken from them
	anchors []anchor // of both
	aliases map[string]string
	refused []string
	deny    Deny
	hidden  []string
	guarded []string

	hosts        Hosts
	dependencies *Dependencies // nil: all of the host's packages are shown
}

// NewScope resolves the roots. Those that cannot be used are listed by Refused.
func NewScope(r Rules) *Scope {
	s := &Scope{deny: r.Deny}
	s.roots, s.aliases, s.refused = admit(r.Roots, r.Home)
	for _, root := range s.roots {
		s.anchors = append(s.anchors, anchorAt(root.Path))
	}
	for _, path := range r.Hidden {
		s.hidden = append(s.hidden, RealPath(path))
	}
	for _, path := range r.Guarded {
		s.guarded = append(s.guarded, RealPath(path), realEntry(path))
	}
	s.surround(r)
	return s
}

// realEntry is like RealPath, but names a final link rather than its target.
func realEntry(path string) string {
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// Roots returns the roots by their real paths.
func (s *Scope) Roots() []Root { return slices.Clone(s.roots) }

// Aliases maps each name that led to a root through a symlink to the root's real path.
func (s *Scope) Aliases() map[string]string { return maps.Clone(s.aliases) }

// Refused explains each candidate that did not become a root.
func (s *Scope) Refused() []string { return slices.Clone(s.refused) }

// Hidden returns the paths that no container may show, in a root or elsewhere.
func (s *Scope) Hidden() []string { return slices.Clone(s.hidden) }

// Tops returns the roots that lie in no other root.
func (s *Scope) Tops() []string {
	var tops []string
	for _, r := range s.roots {
		if !slices.ContainsFunc(s.roots, func(o Root) bool { return o != r && Within(o.Path, r.Path) }) {
			tops = append(tops, r.Path)
		}
	}
	return tops
}

// Contains reports whether a real path is a root or lies in one.
func (s *Scope) Contains(path string) bool {
	return slices.ContainsFunc(s.roots, func(r Root) bool { return Within(r.Path, path) })
}

// RulesVersion must change whenever the built-in rules hide more, since caches on disk are keyed on it.
const RulesVersion = "2"

// DenyKey is equal for two scopes only if Classify gives the same answers.
func (s *Scope) DenyKey() string {
	return fmt.Sprintf("%s %q %q %q %q", RulesVersion, s.anchors, s.around, s.hidden, s.deny.Globs())
}

// RulesKey is DenyKey for what a project's containers share. With none of the user's globs, it is the same from every subfolder.
func (s *Scope) RulesKey() string {
	if len(s.deny.rules) > 0 {
		return s.DenyKey()
	}
	return fmt.Sprintf("%s %q", RulesVersion, s.hidden)
}

// maxPathBytes is Linux's own limit.
const maxPathBytes = 4096

// Abs makes path absolute against the first root, and resolves the links on
// the way to it but not a final one. It fails only if there is no root, or the path is too long.
func (s *Scope) Abs(path string) (string, error) {
	if len(s.roots) == 0 {
		why := strings.Join(append(s.Refused(), "start understudy in a project folder, or set allowed_roots in the config"), "; ")
		return "", fmt.Errorf("there is no root to work in: %s", why)
	}
	if len(path) > maxPathBytes {
		return "", fault.OverLimit.Errorf("the path %q is past the limit of %d bytes", text.Shorten(path, 100), maxPathBytes)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.roots[0].Path, path)
	}
	return realEntry(filepath.Clean(path)), nil
}

// Resolve turns a caller's path into a real one that passes Check.
// The empty path is the first root.
func (s *Scope) Resolve(path string) (string, error) {
	abs, err := s.Abs(path)
	if err != nil {
		return "", err
	}
	if s.Denied(abs) {
		return "", s.Check(abs)
	}
	abs = RealPath(abs)
	return abs, s.Check(abs)
}

// Check says why a real path may not be used, if it is denied or in no root.
func (s *Scope) Check(path string) error { return s.CheckAs(path, isFolder(path)) }

// CheckAs is Check for a file or a folder that need not be there yet.
func (s *Scope) CheckAs(path string, isDir bool) error {
	if !s.Contains(path) {
		return fault.Denied.Errorf("%s is outside the roots (%s); use a path in them, or add its folder to allowed_roots in the config",
			path, strings.Join(s.Tops(), ", "))
	}
	if why := s.deniedBy(path, isDir); why != "" {
		return fault.Denied.Errorf("%s is denied: %s", path, why)
	}
	return nil
}

// Over returns a scope that applies the same deny rules to other real folders.
func (s *Scope) Over(dirs []string) *Scope {
	over := &Scope{deny: s.deny, hidden: s.hidden}
	for _, dir := range dirs {
		over.roots = append(over.roots, Root{Path: dir, Source: FromConfig})
		over.anchors = append(over.anchors, anchor{root: dir})
	}
	return over
}

// Narrow returns a scope whose one root is a real folder of this one. What was denied still is.
func (s *Scope) Narrow(dir string) *Scope {
	narrow := *s
	narrow.roots, narrow.aliases = []Root{{Path: dir, Source: FromConfig}}, map[string]string{}
	narrow.former, narrow.around = slices.Concat(s.roots, s.former), nil
	for _, top := range s.around {
		narrow.former = append(narrow.former, Root{Path: top})
	}
	narrow.anchors = append(slices.Clip(s.anchors), anchorAt(dir))
	return &narrow
}

// Moved returns the scope with its roots at and below one folder in the place that it was renamed to.
func (s *Scope) Moved(from, to string) *Scope {
	moved := *s
	moved.roots, moved.anchors = slices.Clone(s.roots), slices.Clone(s.anchors)
	moved.around = slices.Clone(s.around)
	for _, top := range s.around {
		moved.around = append(moved.around, Rebase(top, from, to))
	}
	for i, root := range s.roots {
		if Within(from, root.Path) {
			moved.roots[i].Path = Rebase(root.Path, from, to)
			moved.anchors = append(moved.anchors, anchorAt(moved.roots[i].Path))
		}
	}
	return &moved
}
