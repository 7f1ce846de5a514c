package check

import (
	"cmp"
	"context"
	"fmt"

	"understudy/executor"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/text"
	"understudy/internal/text/advice"
	"understudy/policy"
)

// RunTests runs the tests of the folder dir. With the id of a change as on, that is a check of the change.
func (c *Checker) RunTests(ctx context.Context, scope *policy.Scope, tester *testrun.Tester, dir, on string, req testrun.Request) (*testrun.Result, error) {
	if on == "" && req.NewOnly {
		words := advice.Of(ctx)
		return nil, fmt.Errorf("%s compares a change with the project; give the change's id as %s", words.Name("new_only"), words.Name("on"))
	} else if on == "" {
		return c.runTestsHere(ctx, scope, tester, dir, req)
	}
	verified, err := c.Verify(ctx, scope, on, Spec{Command: sandbox.Command{Dir: dir}, Tests: &req})
	if err != nil {
		return nil, err
	}
	o := verified.Outcome
	compared := cmp.Or(o.Compared, &Comparison{New: o.Failures})
	result, err := tester.Conclude(req, o.Verdict.Dir, o.Run, compared.New)
	switch {
	case !o.Compared.isClean() || o.Verdict.Stale:
		result.Judged(o.Verdict)
	case o.MissesSome():
		result.Status = testrun.NoneRan
	default:
		result.Status = testrun.NoNewFailures
	}
	if v := verified.Verdict; verified.OK && v != nil && v.Failed() {
		result.Warnings = append(result.Warnings, "the change has not passed its check `"+text.JoinCommand(v.Argv)+"`")
	}
	if compared.Doubt != "" {
		result.Warnings = append(result.Warnings, "there may be other new failures: "+compared.Doubt)
	}
	result.Warnings = append(result.Warnings, verified.Warnings...)
	return result, err
}

func (c *Checker) runTestsHere(ctx context.Context, scope *policy.Scope, tester *testrun.Tester, dir string, req testrun.Request) (*testrun.Result, error) {
	opening := sandbox.Opening{Dir: dir}
	if req.IsUsual() {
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
	result, err := tester.Conclude(req, session.Dir, run, run.Failures)
	result.Warnings = append(result.Warnings, session.Warnings()...)
	return result, err
}
