package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"understudy/executor"
	"understudy/internal/config"
	"understudy/internal/sandbox/lockfile"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/policy"
)

// newSpec describes the container for a call in scope.
func newSpec(cfg *config.Config, scope *policy.Scope, instead map[string][]byte) (executor.Spec, error) {
	box := cfg.Sandbox
	spec := executor.Spec{Scope: scope, Env: cfg.ChildEnv(), Mounts: box.Mounts, Hosts: box.Hosts, Limits: box.Limits(), GPUs: box.GPUs}
	for _, root := range scope.Roots() {
		for _, step := range box.Setup {
			files, err := keyFiles(scope, root.Path, step.KeyFiles, instead)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return spec, fmt.Errorf("sandbox.setup: key_files: %w", err)
			}
			command := executor.Command{Argv: step.Argv, Dir: root.Path, Timeout: step.Timeout.Duration()}
			spec.Setup = append(spec.Setup, executor.Setup{Command: command, Hosts: step.Hosts, KeyFiles: files, Instead: instead})
		}
	}
	return spec, nil
}

func keyFiles(scope *policy.Scope, root string, names []string, instead map[string][]byte) (paths []string, err error) {
	for _, name := range names {
		path := filepath.Join(root, name)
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
		if path, err = scope.Resolve(path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// InstallError reports a step of sandbox.setup that failed.
type InstallError struct{ error }

// start words the failure of a setup step.
func (s *Sandbox) start(ctx context.Context, spec executor.Spec, cfg *config.Config) (executor.Container, error) {
	printed := make([]*output.Capture, len(spec.Setup))
	for i := range spec.Setup {
		printed[i] = output.NewCapture(2000)
		step := &spec.Setup[i]
		step.Stdout, step.Stderr = printed[i], printed[i]
		step.Starting = func() { slog.Info("running sandbox.setup", "argv", step.Argv, "in", step.Dir) }
	}
	c, err := s.executor.Start(ctx, spec)
	failed, ok := errors.AsType[*executor.SetupError](err)
	if !ok {
		return c, err
	}
	step := spec.Setup[failed.Step]
	said, _ := printed[failed.Step].Close()
	why := diagnosis{config: cfg, scope: spec.Scope, info: failed.Info, command: step.Command, exit: failed.Exit, printed: said, isSetup: true}
	return nil, InstallError{fmt.Errorf("sandbox.setup: `%s` failed in %s with exit code %d, so nothing else was run. %s\n%s",
		text.JoinCommand(step.Argv), step.Dir, failed.Exit.Code, strings.Join(why.hints(), " "), said)}
}

// KeyFiles returns the paths that the steps of sandbox.setup are keyed on. They need not exist.
func (s *Sandbox) KeyFiles(scope *policy.Scope) (paths []string) {
	for _, root := range scope.Roots() {
		for _, step := range s.Config().Sandbox.Setup {
			for _, name := range step.KeyFiles {
				paths = append(paths, filepath.Join(root.Path, name))
			}
		}
	}
	return paths
}

// Installs reports whether a step of sandbox.setup is keyed on a file, or on another of its kind beside it.
func (s *Sandbox) Installs(scope *policy.Scope, path string) bool {
	kind := lockfile.Of(filepath.Base(path))
	return slices.ContainsFunc(s.KeyFiles(scope), func(key string) bool {
		return key == path || kind != nil && filepath.Dir(key) == filepath.Dir(path) && lockfile.Of(filepath.Base(key)) == kind
	})
}
