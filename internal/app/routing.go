package app

import (
	"context"

	"understudy/internal/routing"
	"understudy/internal/routing/outcomes"
	"understudy/internal/routing/skill"
)

// inProject gives work the project that holds a folder, or with "" the first root's.
func inProject[Result any](c *Call, folder string, work func(outcomes.Project) (*Result, error)) (*Result, error) {
	p, err := outcomes.ProjectOf(c.Scope, folder)
	if err != nil {
		return nil, err
	}
	return work(p)
}

// SuggestRoute says which tier of model a type of task needs.
func (c *Call) SuggestRoute(ctx context.Context, folder, taskType, input string, complexity float64) (*routing.Suggestion, error) {
	return inProject(c, folder, func(p outcomes.Project) (*routing.Suggestion, error) {
		return c.router.Suggest(ctx, p, taskType, input, complexity)
	})
}

// DecideRoute chooses the cheapest configured model that is able to answer a prompt.
func (c *Call) DecideRoute(ctx context.Context, folder string, req routing.Request) (*routing.Decision, error) {
	return inProject(c, folder, func(p outcomes.Project) (*routing.Decision, error) {
		req.Project = p
		return c.router.Decide(ctx, req)
	})
}

// ExecuteRoute also asks that model.
func (c *Call) ExecuteRoute(ctx context.Context, folder string, req routing.Request) (*routing.Executed, error) {
	return inProject(c, folder, func(p outcomes.Project) (*routing.Executed, error) {
		req.Project = p
		return c.router.Execute(ctx, req)
	})
}

// CorrectRoute records which route an executed prompt should have taken.
func (c *Call) CorrectRoute(ctx context.Context, feedbackID, route string) (*outcomes.Feedback, error) {
	return c.outcomes.AddFeedback(ctx, c.Scope, feedbackID, route)
}

// RecordOutcome records how a route did on a task.
func (c *Call) RecordOutcome(ctx context.Context, folder string, task outcomes.Task, claim outcomes.Claim) (*outcomes.Record, error) {
	return inProject(c, folder, func(p outcomes.Project) (*outcomes.Record, error) {
		return c.outcomes.Add(ctx, p, task, claim)
	})
}

// AdviseOnTask says whether to delegate a task, going by how a model did on the k most like it.
func (c *Call) AdviseOnTask(ctx context.Context, folder string, task outcomes.Task, k int, modelName string) (*outcomes.Advice, error) {
	return inProject(c, folder, func(p outcomes.Project) (*outcomes.Advice, error) {
		return c.outcomes.Advise(ctx, p, task, k, modelName)
	})
}

// CountOutcomes counts a project's verified outcomes.
func (c *Call) CountOutcomes(ctx context.Context, folder string) (*outcomes.Status, error) {
	return inProject(c, folder, func(p outcomes.Project) (*outcomes.Status, error) {
		return c.outcomes.Status(ctx, p)
	})
}

// DescribeOutcome describes one outcome, or with no id the newest, for a task board.
func (c *Call) DescribeOutcome(ctx context.Context, folder, taskRef, id string) (*outcomes.TaskStatus, error) {
	return inProject(c, folder, func(p outcomes.Project) (*outcomes.TaskStatus, error) {
		return c.outcomes.TaskStatus(ctx, p, taskRef, id)
	})
}

// ImportOutcomes reads the ledgers in a project's .botte folder.
func (c *Call) ImportOutcomes(ctx context.Context, folder string) (*outcomes.Imported, error) {
	return inProject(c, folder, func(p outcomes.Project) (*outcomes.Imported, error) {
		session, err := c.sandbox.Open(ctx, c.Scope, folder)
		if err != nil {
			return nil, err
		}
		defer session.End()
		return c.outcomes.Import(ctx, session, p)
	})
}

// FindSkills returns the skills in some folders, or in all, that suit a query. With byModel, the local model orders them.
func (c *Call) FindSkills(ctx context.Context, folders []string, query string, most int, byModel bool) (*skill.Found, error) {
	catalog, err := skill.Load(ctx, c.sandbox, c.Config, c.Scope, folders)
	if err != nil {
		return nil, err
	}
	found, err := catalog.Find(query, most)
	if err == nil && byModel {
		found.Reorder(ctx, c.router)
	}
	return found, err
}

// PlanSkills says which skills to use for a goal, and in what order.
func (c *Call) PlanSkills(ctx context.Context, goal string) (*skill.Plan, error) {
	catalog, err := skill.Load(ctx, c.sandbox, c.Config, c.Scope, nil)
	if err != nil {
		return nil, err
	}
	return catalog.Conduct(goal)
}
