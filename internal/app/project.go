package app

import (
	"context"

	"understudy/internal/forge"
	"understudy/internal/forge/issue"
	"understudy/internal/project/codebase"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
)

// Place says where an operation on the project works. The zero value is the first root, as it is.
type Place struct {
	Repo string // owner/name, in remote mode
	Dir  string
	On   string // a staged change to apply first
}

// RunTests runs the project's tests in a container.
func (c *Call) RunTests(ctx context.Context, at Place, req testrun.Request) (*testrun.Result, error) {
	if err := req.Check(c.Config); err != nil {
		return nil, err
	}
	w, err := c.clones.Open(c.Config, c.Scope, at.Repo, at.Dir)
	if err != nil {
		return nil, err
	}
	defer w.Release()
	if w.Behind != nil {
		return nil, w.Behind
	}
	req.Workspace, req.Command = w.Name, w.TestCommand
	return c.checker.RunTests(ctx, w.Scope, c.tester, w.Dir, at.On, req)
}

// TestFailures groups the failures of an earlier RunTests by their cause.
func (c *Call) TestFailures(runID string, most int) (*testrun.Summary, error) {
	return c.tester.Summarize(c.Scope, runID, most)
}

// SearchCode finds lines in the project, with no model.
func (c *Call) SearchCode(ctx context.Context, at Place, q codebase.Query) (*codebase.Found, error) {
	return inContainer(ctx, c, at, q, codebase.Search)
}

// ListCode is SearchCode in one of the lean forms.
func (c *Call) ListCode(ctx context.Context, at Place, q codebase.Query) (*codebase.Listed, error) {
	q.Unbounded = c.caller.IsPerson()
	return inContainer(ctx, c, at, q, codebase.List)
}

// Docs returns the sections of the project's documentation on a topic.
func (c *Call) Docs(ctx context.Context, at Place, q codebase.DocsQuery) (*codebase.Docs, error) {
	return inContainer(ctx, c, at, q, codebase.GetDocs)
}

// inContainer answers a query in a container at that place. answer is given the place's name.
func inContainer[Query, Result any](
	ctx context.Context, c *Call, at Place, q Query,
	answer func(context.Context, *sandbox.Session, string, Query) (*Result, error),
) (*Result, error) {
	w, err := c.clones.Open(c.Config, c.Scope, at.Repo, at.Dir)
	if err != nil {
		return nil, err
	}
	defer w.Release()
	session, err := c.sandbox.OpenOn(ctx, w.Scope, w.Dir, at.On)
	if err != nil {
		return nil, err
	}
	defer session.End()
	return answer(ctx, session, w.Name, q)
}

// IssueRef names an issue or a pull request. With no owner and repo, it is one of the project's origin.
type IssueRef struct {
	Owner, Repo string
	Number      int
}

// Issue returns an issue with its newest comments, as many as fit a result.
func (c *Call) Issue(ctx context.Context, ref IssueRef, comments int) (*forge.Issue, error) {
	whole, err := c.wholeIssue(ctx, ref)
	if err != nil {
		return nil, err
	}
	return issue.Latest(whole, comments, c.Config.Limits.MaxResultChars)
}

// AnalyzeIssue picks the errors, frames, paths and code out of an issue and all its comments.
func (c *Call) AnalyzeIssue(ctx context.Context, ref IssueRef) (*issue.Analysis, error) {
	whole, err := c.wholeIssue(ctx, ref)
	if err != nil {
		return nil, err
	}
	return issue.Analyze(whole), nil
}

func (c *Call) wholeIssue(ctx context.Context, ref IssueRef) (*forge.Issue, error) {
	repo, err := c.clones.Repo(c.Scope, ref.Owner, ref.Repo)
	if err != nil {
		return nil, err
	}
	return c.issues.Fetch(ctx, c.Scope, repo, ref.Number)
}
