package mcp

import (
	"context"

	"understudy/internal/app"
	"understudy/internal/routing/outcomes"
)

type projectArgs struct {
	Project string `json:"project,omitempty" jsonschema:"a folder in the roots; default: the first"`
}

type taskArgs struct {
	Task     string   `json:"task" jsonschema:"only hashes of it are kept"`
	TaskType string   `json:"task_type,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Risk     string   `json:"risk,omitempty" jsonschema:"low, standard (the default), high or critical"`
	projectArgs
}

func (a taskArgs) task() outcomes.Task {
	return outcomes.Task{Text: a.Task, Type: a.TaskType, Tags: a.Tags, Risk: a.Risk}
}

type recordArgs struct {
	taskArgs
	outcomes.Claim
}

type adviseArgs struct {
	taskArgs
	K     int    `json:"k,omitempty" jsonschema:"how many like tasks to weigh; default 7"`
	Model string `json:"model,omitempty" jsonschema:"whose checks count; default: the last that was checked"`
}

type taskStatusArgs struct {
	TaskRef   string `json:"task_ref" jsonschema:"the board's own name for the task"`
	OutcomeID string `json:"outcome_id,omitempty" jsonschema:"default: the newest"`
	projectArgs
}

func qualityTools() []tool {
	return []tool{
		define("qa_record", stages, "Record how a route did on a task, as a test or a person verified it. Not for a model's own word, or for a check of run_local_agent, which is recorded by itself.",
			func(ctx context.Context, c *app.Call, args recordArgs) (*outcomes.Record, error) {
				return c.RecordOutcome(ctx, args.Project, args.task(), args.Claim)
			}),
		define("qa_advise", reads, "Ask whether to delegate a task, going by the verified outcomes of like tasks in this project. Not useful before there are five.",
			func(ctx context.Context, c *app.Call, args adviseArgs) (*outcomes.Advice, error) {
				return c.AdviseOnTask(ctx, args.Project, args.task(), args.K, args.Model)
			}),
		define("qa_status", reads, "Count the project's verified outcomes, by route, verdict and verifier. Not for one task: use qa_advise.",
			func(ctx context.Context, c *app.Call, args projectArgs) (*outcomes.Status, error) {
				return c.CountOutcomes(ctx, args.Project)
			}),
		define("qa_task_status", reads, "Describe the outcome of a check or an executed route, for a task board. Not a leave to close the task.",
			func(ctx context.Context, c *app.Call, args taskStatusArgs) (*outcomes.TaskStatus, error) {
				return c.DescribeOutcome(ctx, args.Project, args.TaskRef, args.OutcomeID)
			}),
		define("qa_import", stages, "Import the ledgers in a project's .botte folder, which stays as it is. Not for a project that you do not trust: its records shape the advice.",
			func(ctx context.Context, c *app.Call, args projectArgs) (*outcomes.Imported, error) {
				return c.ImportOutcomes(ctx, args.Project)
			}),
	}
}
