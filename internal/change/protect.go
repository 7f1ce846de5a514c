package change

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"understudy/executor"
	"understudy/internal/change/obeyed"
	"understudy/policy"
)

// markProtected sets Protected on each op that wants a review, as the project stands now.
func (s *Store) markProtected(ctx context.Context, scope *policy.Scope, ops Ops) error {
	readlink, err := s.linksAfter(ctx, ops)
	if err != nil {
		return err
	}
	uncovering, err := s.uncovering(ctx, scope, ops)
	if err != nil {
		return err
	}
	reached := map[string]*obeyed.Set{}
	for i := range ops {
		op := &ops[i]
		if op.IsFolder() {
			op.Protected = ""
			continue
		}
		if reached[op.Root] == nil {
			reached[op.Root] = obeyed.Find(scope, op.Root)
		}
		op.Protected = cmp.Or(op.Protected, scope.Protected(op.Abs()), reached[op.Root].Why(op.Abs()), uncovering[op.Abs()])
		if op.Protected == "" && op.New.Type == executor.Symlink {
			op.Protected = scope.ProtectedLink(op.Abs(), readlink)
		}
		if op.Protected == "" && op.Old.Executable() && op.New.Type == executor.File && isPrivileged(op.Abs()) {
			op.Protected = "a program that runs with more rights than its caller, and would go on doing so"
		}
	}
	return nil
}

// linksAfter returns the target of each path that will be a link once the ops are committed.
func (s *Store) linksAfter(ctx context.Context, ops Ops) (policy.Readlink, error) {
	targets := make(map[string]string, len(ops)) // "" where the ops leave no link
	for _, op := range ops {
		if targets[op.Abs()] = ""; op.New.Type == executor.Symlink {
			target, err := s.Content(ctx, op.New)
			if err != nil {
				return nil, err
			}
			targets[op.Abs()] = string(target)
		}
	}
	return func(path string) (string, bool) {
		if target, edited := targets[path]; edited {
			return target, target != ""
		}
		if _, edited := targets[filepath.Dir(path)]; edited {
			return "", false // all that is in a new folder is in the ops
		}
		target, err := os.Readlink(path)
		return target, err == nil
	}, nil
}

// Permitted says why the scope allows no use of the ops, if it does not. The
// deny rules may have grown since they were staged.
func (ops Ops) Permitted(scope *policy.Scope) error {
	for _, op := range ops.Files() { // a folder that is there only for them is judged with them
		if err := scope.CheckAs(op.Abs(), op.IsFolder()); err != nil {
			return fmt.Errorf("this change cannot be used: %w", err)
		}
	}
	return nil
}
