package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"understudy/executor"
	"understudy/internal/text"
	"understudy/policy"
)

// Resolve is the scope's, but asks the container too, where a staged change may have made a link.
func (s *Session) Resolve(ctx context.Context, name string) (string, executor.Type, error) {
	path, err := s.Scope.Resolve(name)
	if err != nil {
		return "", "", err
	}
	info, err := s.Stat(ctx, path)
	if err == nil && info.Type == executor.Symlink {
		info, err = s.Stat(ctx, info.Target)
	}
	if err != nil {
		return "", "", err
	}
	return info.Path, info.Type, s.Check(info.Path)
}

// CutRange parts PATH:FIRST-LAST, unless a file has that very name.
func (s *Session) CutRange(ctx context.Context, name string) (path string, lines text.Range, err error) {
	path, lines, err = text.CutRange(name)
	if path != name && s.Has(ctx, name) {
		return name, text.Range{}, nil
	}
	return path, lines, err
}

// Has reports whether a caller's path names something in the roots.
func (s *Session) Has(ctx context.Context, name string) bool {
	_, kind, err := s.Resolve(ctx, name)
	return err == nil && kind != executor.Absent
}

// Check is the scope's, and also knows what is hidden for its content, or for a link to it.
func (s *Session) Check(path string) error {
	if err := s.Scope.Check(path); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Info().Hidden, func(hidden string) bool { return policy.Within(hidden, path) }) {
		return errors.New(whyHidden(s.Scope, path))
	}
	return nil
}

// whyHidden is for a path in the roots whose own name is not denied.
func whyHidden(scope *policy.Scope, path string) string {
	rel, _ := filepath.Rel(cmp.Or(topOf(scope, path), scope.ShownAbove(path)), path)
	return fmt.Sprintf("%s is denied: it holds a private key or only secrets, or is linked with a denied file; "+
		"unless that is by a hard link, %q in deny_globs allows it",
		path, "!"+filepath.ToSlash(rel))
}

// Show writes a path relative to the session's folder, if it lies there.
func (s *Session) Show(path string) string {
	if rel, err := filepath.Rel(s.Dir, path); err == nil && policy.Within(s.Dir, path) {
		return rel
	}
	return path
}

// Top returns the outermost root that holds a real path, which must be in the scope.
func (s *Session) Top(path string) string { return topOf(s.Scope, path) }

func topOf(scope *policy.Scope, path string) string {
	for _, top := range scope.Tops() {
		if policy.Within(top, path) {
			return top
		}
	}
	return ""
}
