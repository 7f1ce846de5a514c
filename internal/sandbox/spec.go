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
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/output"
	"understudy/internal/text"
	"understudy/policy"
)

// newSpec describes the container for a call in scope.
func newSpec(cfg *config.Config, scope *policy.Scope) (executor.Spec, error) {
	box := cfg.Sandbox
	spec := executor.Spec{Scope: scope, Env: cfg.ChildEnv(), Mounts: box.Mounts, Hosts: box.Hosts, Limits: box.Limits(), GPUs: box.GPUs}
	for _, root := range scope.Roots() {
		for _, step := range box.Setup {
			files, err := keyFiles(scope, root.Path, step.KeyFiles)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return spec, fmt.Errorf("sandbox.setup: key_files: %w", err)
			}
			command := executor.Command{Argv: step.Argv, Dir: root.Path, Timeout: step.Timeout.Duration()}
			spec.Setup = append(spec.Setup, executor.Setup{Command: command, Hosts: step.Hosts, KeyFiles: files})
		}
	}
	return spec, nil
}

func keyFiles(scope *policy.Scope, root string, names []string) (paths []string, err error) {
	for _, name := range names {
		path := filepath.Join(root, name)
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

// staleSetup warns of ops that edit what an install was keyed on.
func (s *Session) staleSetup(ops change.Ops) (warnings []string) {
	for _, step := range s.setup {
		if i := slices.IndexFunc(ops, func(op change.Op) bool { return slices.Contains(step.KeyFiles, op.Abs()) }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("the change edits %s, but `%s` ran on the project's own version: an install gets no network for an unreviewed file",
				ops[i].Path, text.JoinCommand(step.Argv)))
		}
	}
	return warnings
}
