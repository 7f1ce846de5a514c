package policy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text"
)

// Rules is what a Scope is built from.
type Rules struct {
	Roots   []Root   // candidates, in order of precedence
	Home    string   // only the config may make it a root
	Deny    Globs    // anchored at each root
	Hidden  []string // denied whatever the globs say: the server's state
	Guarded []string // protected wherever they lie: the server's config and binary
}

// Scope answers the questions about paths for one call. It is immutable.
type Scope struct {
	roots   []Root
	former  []Root // those before Narrow: deny globs are still anchored there, and no helper is taken from them
	aliases map[string]string
	refused []string
	deny    Globs
	hidden  []string
	guarded []string
}

// NewScope resolves the roots. Those that cannot be used are listed by Refused.
func NewScope(r Rules) *Scope {
	s := &Scope{deny: r.Deny}
	s.roots, s.aliases, s.refused = admit(r.Roots, r.Home)
	for _, path := range r.Hidden {
		s.hidden = append(s.hidden, RealPath(path))
	}
	for _, path := range r.Guarded {
		s.guarded = append(s.guarded, RealPath(path), realEntry(path))
	}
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

// Denied reports whether a real path must stay out of every container.
func (s *Scope) Denied(path string) bool { return s.deniedBy(path) != "" }

func (s *Scope) deniedBy(path string) string {
	if slices.ContainsFunc(s.hidden, func(dir string) bool { return Within(dir, path) }) {
		return "it is understudy's own state"
	}
	for _, anchors := range [][]Root{s.roots, s.former} {
		for _, r := range anchors {
			if rel, ok := below(r.Path, path); ok && rel != "" {
				if glob := s.deny.Match(rel); glob != "" {
					return fmt.Sprintf("it matches %q; to allow it, add %q to deny_globs in the config", glob, "!"+rel)
				}
			}
		}
	}
	return ""
}

// DenyKey is equal for two scopes only if Denied gives the same answers.
func (s *Scope) DenyKey() string {
	return fmt.Sprintf("%q %q %q %q", s.roots, s.former, s.hidden, s.deny.source)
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
		return "", fmt.Errorf("the path %q is past the limit of %d bytes", text.Shorten(path, 100), maxPathBytes)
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
func (s *Scope) Check(path string) error {
	if !s.Contains(path) {
		return fmt.Errorf("%s is outside the roots (%s); use a path in them, or add its folder to allowed_roots in the config",
			path, strings.Join(s.Tops(), ", "))
	}
	if why := s.deniedBy(path); why != "" {
		return fmt.Errorf("%s is denied: %s", path, why)
	}
	return nil
}

// Over returns a scope that applies the same deny rules to other real folders.
func (s *Scope) Over(dirs []string) *Scope {
	over := &Scope{deny: s.deny, hidden: s.hidden}
	for _, dir := range dirs {
		over.roots = append(over.roots, Root{Path: dir, Source: FromConfig})
	}
	return over
}

// Narrow returns a scope whose one root is a real folder of this one. What was denied still is.
func (s *Scope) Narrow(dir string) *Scope {
	narrow := *s
	narrow.roots, narrow.former, narrow.aliases = []Root{{Path: dir, Source: FromConfig}}, slices.Concat(s.roots, s.former), map[string]string{}
	return &narrow
}
