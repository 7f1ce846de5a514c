package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"understudy/internal/change"
	"understudy/internal/sandbox/lockfile"
)

// lockfiles returns the ops that ask for other packages than are installed, and readies their install if that is wanted.
func (t *trial) lockfiles(ctx context.Context) (edited change.Ops, err error) {
	files, keys := map[string][]byte{}, t.sandbox.KeyFiles(t.scope, t.check.Dir)
	for _, op := range t.ops {
		isKey := slices.Contains(keys, op.Abs())
		if op.IsFolder() || !isKey && lockfile.Of(op.Path) == nil {
			continue
		}
		was, errOld := t.changes.Content(ctx, op.Old)
		now, errNew := t.changes.Content(ctx, op.New)
		if err := errors.Join(errOld, errNew); err != nil {
			return nil, err
		}
		if files[op.Abs()] = now; lockfile.Differs(op.Path, now, was) {
			edited = append(edited, op)
		}
	}
	if t.check.Install && len(edited) > 0 {
		t.install = files
	}
	return edited, nil
}

// lacksLockfiles reports whether ops are a version of the project from before the change asked for other packages.
func (t *trial) lacksLockfiles(ops change.Ops) bool {
	return !slices.ContainsFunc(ops, func(op change.Op) bool { _, installs := t.install[op.Abs()]; return installs })
}

// uninstalled says which of the edited lockfiles makes a run no verdict, if one does.
func (t *trial) uninstalled(edited change.Ops, own *run) string {
	for _, op := range edited {
		ecosystem := lockfile.Of(op.Path)
		const lead = "there is no verdict, since the change edits %s and the check ran on the packages that were installed before; "
		switch hasStep := t.sandbox.KeyFiles(t.scope, t.check.Dir).Cover(op.Abs()); {
		case ecosystem != nil && !ecosystem.MayServe(own.Runners), hasStep && t.check.Install:
		case hasStep:
			return fmt.Sprintf(lead+"a person who has read that edit can have it installed and checked with `understudy verify --install ID`", op.Path)
		default:
			return fmt.Sprintf(lead+"a person who has read that edit can name the install in sandbox.setup, with that file in key_files, as `understudy init` does, and run `understudy verify --install ID`", op.Path)
		}
	}
	return ""
}
