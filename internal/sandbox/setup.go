package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox/lockfile"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// setupDirs returns the folders that the steps are tried in, outer ones first. A project's own steps are for it alone.
func setupDirs(cfg *config.Config, scope *policy.Scope) []string {
	project := cfg.Project
	if project.HasSetup && scope.Shows(project.Path) {
		return []string{project.Path}
	}
	dirs := scope.Shown()
	for _, root := range scope.Roots() {
		if !slices.Contains(dirs, root.Path) {
			dirs = append(dirs, root.Path)
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return project.HasSetup && !policy.Within(project.Path, dir) })
}

// setupSteps returns those whose key files are there.
func setupSteps(cfg *config.Config, scope *policy.Scope, instead map[string][]byte) (steps []executor.Setup, err error) {
	for _, top := range setupDirs(cfg, scope) {
		for _, step := range cfg.Sandbox.Setup {
			dir := filepath.Join(top, step.Dir)
			files, err := keyFiles(scope, dir, step.KeyFiles, instead)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("sandbox.setup: key_files: %w", err)
			}
			command := executor.Command{Argv: step.Argv, Dir: dir, Timeout: step.Timeout.Duration(), Environments: environments(scope, dir)}
			steps = append(steps, executor.Setup{Command: command, Hosts: step.Hosts.With(scope.Hosts()), KeyFiles: files, Instead: instead})
		}
	}
	return steps, nil
}

func keyFiles(scope *policy.Scope, dir string, names []string, instead map[string][]byte) (paths []string, err error) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if content, replaced := instead[path]; replaced && content == nil {
			return nil, fs.ErrNotExist
		} else if replaced {
			paths = append(paths, path)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file", path)
		}
		real := policy.RealPath(path)
		if err := cmp.Or(scope.CheckShown(real), scope.CheckShown(path)); err != nil {
			return nil, err
		}
		paths = append(paths, real)
	}
	return paths, nil
}

// InstallError reports a step of sandbox.setup that failed.
type InstallError struct {
	error
	Refused []executor.Refusal
}

// start words the failure of a setup step.
func (s *Sandbox) start(ctx context.Context, spec executor.Spec, cfg *config.Config) (executor.Container, error) {
	printed := make([]*output.Capture, len(spec.Setup))
	for i := range spec.Setup {
		printed[i] = output.NewCapture(2000)
		step := &spec.Setup[i]
		step.Stdout, step.Stderr, step.Refusing = printed[i], printed[i], refusalsTo(ctx)
		step.Starting = func() { Notify(ctx, fmt.Sprintf("installing with `%s` in %s", text.JoinCommand(step.Argv), step.Dir)) }
	}
	c, err := s.backends.of(cfg.Sandbox).Start(ctx, spec)
	if err == nil {
		noteImage(ctx, c.Info())
	}
	failed, ok := errors.AsType[*executor.SetupError](err)
	if !ok {
		return c, noteLoss(ctx, err)
	}
	step := spec.Setup[failed.Step]
	said, _ := printed[failed.Step].Close()
	why := diagnosis{words: advice.Of(ctx), config: cfg, scope: spec.Scope, info: failed.Info, command: step.Command, exit: failed.Exit, printed: said, isSetup: true}
	err = fmt.Errorf("sandbox.setup: `%s` failed in %s with exit code %d, so nothing else was run. %s\n%s",
		text.JoinCommand(step.Argv), step.Dir, failed.Exit.Code, strings.Join(why.hints(), " "), said)
	return nil, InstallError{err, failed.Exit.Refused}
}

// KeyFiles is the paths that the steps of sandbox.setup are keyed on. They need not exist.
type KeyFiles []string

// KeyFiles returns those for a call in a real folder.
func (s *Sandbox) KeyFiles(scope *policy.Scope, dir string) (paths KeyFiles) {
	cfg := s.Config().For(dir)
	for _, top := range setupDirs(cfg, scope) {
		for _, step := range cfg.Sandbox.Setup {
			for _, name := range step.KeyFiles {
				paths = append(paths, filepath.Join(top, step.Dir, name))
			}
		}
	}
	return paths
}

// Cover reports whether they have a file, or another of its kind beside it.
func (keys KeyFiles) Cover(path string) bool {
	kind := lockfile.Of(filepath.Base(path))
	return slices.ContainsFunc(keys, func(key string) bool {
		return key == path || kind != nil && filepath.Dir(key) == filepath.Dir(path) && lockfile.Of(filepath.Base(key)) == kind
	})
}
