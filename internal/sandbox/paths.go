package sandbox

import (
	"context"
	"path/filepath"
	"slices"

	"understudy/executor"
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
	return info.Path, info.Type, s.Scope.Check(info.Path)
}

// Show writes a path relative to the session's folder, if it lies there.
func (s *Session) Show(path string) string {
	if rel, err := filepath.Rel(s.Dir, path); err == nil && policy.Within(s.Dir, path) {
		return rel
	}
	return path
}

// Top returns the outermost root that holds a real path, which must be in the scope.
func (s *Session) Top(path string) string {
	tops := s.Scope.Tops()
	return tops[slices.IndexFunc(tops, func(top string) bool { return policy.Within(top, path) })]
}
