package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// workspace is the project as the model's tools see it: through the container,
// so that it holds their edits, and nothing that is denied.
type workspace struct {
	*sandbox.Session
	limit   int      // on a tool's result, in bytes
	globs   []string // those of Only
	written []string // files that the tools wrote and that are still there
	hints   []string // for the caller: where the sandbox may have failed a command
}

// entry resolves a path that the model gave, up to a final link.
func (w *workspace) entry(ctx context.Context, name string) (executor.FileInfo, error) {
	// Small models write a relative path as "/main.go".
	if !filepath.IsAbs(name) || !w.Scope.Contains(filepath.Clean(name)) && w.is(ctx, executor.Dir, filepath.Join(w.Dir, filepath.Dir(name))) {
		name = filepath.Join(w.Dir, name)
	}
	return w.checked(ctx, name)
}

func (w *workspace) inDir(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

func (w *workspace) is(ctx context.Context, typ executor.Type, path string) bool {
	info, err := w.Stat(ctx, path)
	return err == nil && info.Type == typ
}

const maxMadeUpDepth = 16

// existingFile is target, but finds a file behind folders that a model made up, as in
// "/home/user/project/main.go". That is a guess, so nothing is replaced or deleted by it.
func (w *workspace) existingFile(ctx context.Context, name string) (executor.FileInfo, error) {
	if filepath.IsAbs(name) && !w.Scope.Contains(filepath.Clean(name)) && w.is(ctx, executor.Absent, name) {
		parts := strings.Split(filepath.ToSlash(filepath.Clean(name)), "/")
		for i := max(1, len(parts)-maxMadeUpDepth); i < len(parts); i++ {
			if inside := filepath.Join(w.Dir, filepath.Join(parts[i:]...)); w.is(ctx, executor.File, inside) {
				return w.target(ctx, inside)
			}
		}
	}
	return w.target(ctx, name)
}

func (w *workspace) checked(ctx context.Context, name string) (executor.FileInfo, error) {
	info, err := w.Stat(ctx, filepath.Clean(name))
	if err != nil {
		return info, err
	}
	if !w.Scope.Contains(info.Path) {
		return info, fmt.Errorf("%s is outside the project; give a path relative to the project folder, as in %q", name, filepath.Base(name))
	}
	return info, w.Check(info.Path)
}

// target is entry, but follows a final link.
func (w *workspace) target(ctx context.Context, name string) (executor.FileInfo, error) {
	info, err := w.entry(ctx, name)
	if err != nil || info.Target == info.Path {
		return info, err
	}
	return w.checked(ctx, info.Target)
}

func (w *workspace) missing(path string) error {
	return fmt.Errorf("%s does not exist", w.Show(path))
}

// listing names what a folder holds, in at most about limit bytes.
func (w *workspace) listing(ctx context.Context, dir string, limit int) (string, error) {
	entries, err := w.ReadDir(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", w.missing(dir)
	} else if err != nil {
		return "", err
	}
	var lines []string
	for i, e := range entries {
		if limit -= len(e.Name) + 2; limit < 0 {
			lines = append(lines, fmt.Sprintf("[and %d more]", len(entries)-i))
			break
		}
		if e.Type == executor.Dir {
			e.Name += "/"
		}
		if e.Name != ".git/" {
			lines = append(lines, text.OneLine(e.Name))
		}
	}
	if len(lines) == 0 {
		return "(nothing)", nil
	}
	return strings.Join(lines, "\n"), nil
}
