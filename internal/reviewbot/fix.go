package reviewbot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/agent"
	"understudy/internal/change"
	"understudy/internal/project/testfile"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

const maxCauses = 10

// fix has the agent take a check's causes in turn, each on its work so far, until the check passes.
// It may change only the sources that the change or a failure names, and no test.
func (v *run) fix(ctx context.Context, c *compared) {
	causes, paths := []string{c.Output}, []string{}
	if len(c.failures) > 0 {
		causes = nil
	}
	for _, g := range testrun.Groups(c.failures) {
		causes, paths = append(causes, g.Describe(800)), append(paths, g.Sources...)
	}
	for _, f := range v.subject.files {
		paths = append(paths, nameOf(f))
	}
	var globs []string
	paths = slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(paths, func(name string) bool { return testfile.IsTest(name) || testfile.RoleOf(name) == testfile.Manifest }))))
	for _, path := range paths {
		globs = append(globs, sandbox.Literal(path))
	}
	if len(globs) == 0 {
		v.warn("no fix was tried for `%s`: only tests changed, and no failure names a source file", c.Command)
		return
	}
	soFar := v.stagedID()
	defer func() { v.discard(ctx, soFar) }()
	for i, cause := range causes[:min(len(causes), maxCauses)] {
		v.tell("fixing failure %d of %d of %s", i+1, len(causes), c.Command)
		result, err := v.Agent.Run(ctx, v.scope, agent.Task{
			Text:    fmt.Sprintf("A recent change makes `%s` fail, as the context shows. Fix the source code with the smallest edit. Do not change the tests.", c.Command),
			Context: cause, Paths: paths[:min(len(paths), 20)], On: soFar, Checks: [][]string{c.argv}, By: v.By, WriteGlobs: globs,
			Attempts: v.Attempts, Provider: v.Provider, Params: v.Params,
		})
		if err != nil {
			v.warn("no fix was tried for `%s`: %v", c.Command, err)
			return
		}
		if result.ChangeID != soFar {
			v.discard(ctx, soFar)
		}
		if soFar = result.ChangeID; result.Check != nil && result.Check.Passed && result.Change != nil {
			if v.offer(ctx, c, result.Change) {
				soFar = ""
			}
			return
		}
	}
	v.warn("the agent tried %s of `%s`, and found no patch with which it passes", text.Count(min(len(causes), maxCauses), "failure"), c.Command)
}

func (v *run) offer(ctx context.Context, c *compared, fixed *change.Change) bool {
	var patch strings.Builder
	if err := v.Changes.WritePatch(ctx, &patch, fixed.Ops, change.OnlyUTF8); err != nil {
		v.warn("a fix for `%s` passed, but its patch could not be written: %v", c.Command, err)
		return false
	}
	v.report.Fixes = append(v.report.Fixes, Fix{c.Command, fixed.ID, patch.String()})
	return true
}

// discard drops work that did not pass. If that fails, it stays staged.
func (v *run) discard(ctx context.Context, id string) {
	if id != "" && id != v.stagedID() {
		_, _ = v.Changes.Discard(context.WithoutCancel(ctx), v.scope, id)
	}
}
