package policy

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Helper finds a program, on PATH or by its whole path, for the server itself to run. It passes over any in a root, which a project chose.
func (s *Scope) Helper(name string) (string, error) {
	if filepath.IsAbs(name) && !s.isAProjects(name) {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) && !s.isAProjects(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH, outside the roots; install it", name)
}

// isAProjects reports whether a path, or what it links to, lies in what is shown or in what Narrow left out.
func (s *Scope) isAProjects(path string) bool {
	entry, real := realEntry(path), RealPath(path)
	wasShown := slices.ContainsFunc(s.former, func(r Root) bool { return Within(r.Path, entry) || Within(r.Path, real) })
	return wasShown || s.Shows(entry) || s.Shows(real)
}

// findsCode matches the variables by which a program finds other programs, libraries or modules.
var findsCode = lazy.Compile(`(?i)^(\w*PATH|PYTHON(HOME|USERBASE)|PYENV_(ROOT|DIR)|LD_(PRELOAD|AUDIT)|BASH_ENV)$`)

// HelperCommand runs a Helper outside the roots, and with none of their folders to load code from.
func (s *Scope) HelperCommand(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	program, err := s.Helper(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = filepath.VolumeName(program) + string(filepath.Separator)
	cmd.Env = cmd.Environ()
	for i, item := range cmd.Env {
		if name, value, _ := strings.Cut(item, "="); findsCode.MatchString(name) {
			kept := slices.DeleteFunc(filepath.SplitList(value), func(path string) bool {
				return filepath.IsAbs(path) && s.isAProjects(path)
			})
			cmd.Env[i] = name + "=" + strings.Join(kept, string(filepath.ListSeparator))
		}
	}
	return cmd, nil
}
