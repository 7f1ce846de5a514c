package check

import (
	"context"
	"fmt"
	"slices"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/project/testfile"
	"understudy/internal/sys/gitrepo"
	"understudy/policy"
)

const maxRewrote = 20

func (r *run) rewritten() []string {
	paths := r.wrote.Paths()
	if len(paths) > maxRewrote {
		return append(paths[:maxRewrote], fmt.Sprintf("and %d more", len(paths)-maxRewrote))
	}
	return paths
}

// repaired says how the check passed on other bytes than the change has, if it did.
// It may write new files, and those that it also rewrites without the change.
func (t *trial) repaired(ctx context.Context, own *run) (why string, err error) {
	const advice = "the check itself changed %s, so it did not run on the staged bytes; to stage that edit, run it as a command on this change"
	staged := t.ops.ByPath()
	var others change.Ops
	for _, op := range own.wrote {
		if _, isStaged := staged[op.Abs()]; isStaged {
			return fmt.Sprintf(advice, op.Path), nil
		} else if isProjects(op) {
			others = append(others, op)
		}
	}
	if len(others) == 0 {
		return "", nil
	}
	before, err := t.before(ctx, nil)
	if err != nil {
		return "", err
	}
	usual := before.wrote.ByPath()
	if i := slices.IndexFunc(others, func(op change.Op) bool { return usual[op.Abs()].Path == "" }); i >= 0 {
		return fmt.Sprintf(advice, others[i].Path), nil
	}
	return "", nil
}

// isProjects tells a file that people keep from what an earlier build left.
func isProjects(op change.Op) bool {
	return op.Old.Type != executor.Absent && (gitrepo.Tracked(op.Abs()) || policy.IsSource(op.Path) || testfile.RoleOf(op.Path) != testfile.Code)
}
