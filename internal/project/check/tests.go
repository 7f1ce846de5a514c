package check

import (
	"context"

	"understudy/executor"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/policy"
)

// RunTests runs the tests of the folder dir. With the id of a change as on, that is a check of the change.
func (c *Checker) RunTests(ctx context.Context, scope *policy.Scope, tester *testrun.Tester, dir, on string, req testrun.Request) (*testrun.Result, error) {
	if on == "" {
		return c.runTestsHere(ctx, scope, tester, dir, req)
	}
	verified, err := c.Verify(ctx, scope, on, Spec{Command: sandbox.Command{Dir: dir}, Tests: &req})
	if err != nil {
		return nil, err
	}
	o := verified.Outcome
	result, err := tester.Conclude(req, o.Verdict.Dir, o.Run)
	result.Judged(o.Verdict)
	result.Warnings = append(result.Warnings, verified.Warnings...)
	return result, err
}

func (c *Checker) runTestsHere(ctx context.Context, scope *policy.Scope, tester *testrun.Tester, dir string, req testrun.Request) (*testrun.Result, error) {
	opening := sandbox.Opening{Dir: dir}
	if req.Filter == "" && req.Runner == "" { // no part of the command is the caller's
		opening.Filling = executor.FillsTrusted
	} else {
		c.warm(ctx, scope, Spec{Command: sandbox.Command{Dir: dir}, Tests: &req})
	}
	session, err := c.sandbox.OpenAs(ctx, scope, opening)
	if err != nil {
		return nil, err
	}
	defer session.End()
	run, err := req.Observe(ctx, session)
	if err != nil {
		return nil, err
	}
	result, err := tester.Conclude(req, session.Dir, run)
	result.Warnings = append(result.Warnings, session.Warnings()...)
	return result, err
}
