package mcp

import (
	"context"

	"understudy/internal/routing/outcomes"
	"understudy/internal/sandbox"
)

type projectArgs struct {
	Project string `json:"project,omitempty" jsonschema:"a folder in the roots; default: the first"`
}

func (a projectArgs) folder() string { return a.Project }

// inProjectOf gives a handler the project that its arguments name.
func inProjectOf[Args interface{ folder() string }, Result any](handle func(context.Context, outcomes.Project, Args) (Result, error)) func(context.Context, call, Args) (Result, error) {
	return func(ctx context.Context, c call, args Args) (result Result, err error) {
		p, err := outcomes.ProjectOf(c.scope, args.folder())
		if err != nil {
			return result, err
		}
		return handle(ctx, p, args)
	}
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

func qualityTools(ledger *outcomes.Ledger, box *sandbox.Sandbox) []tool {
	return []tool{
		define("qa_record", stages, "Record how a route did on a task, as a test or a person verified it. Not for a model's own word, or for a check of run_local_agent, which is recorded by itself.",
			inProjectOf(func(ctx context.Context, p outcomes.Project, args recordArgs) (*outcomes.Record, error) {
				return ledger.Add(ctx, p, args.task(), args.Claim)
			})),
		define("qa_advise", reads, "Ask whether to delegate a task, going by the verified outcomes of like tasks in this project. Not useful before there are five.",
			inProjectOf(func(ctx context.Context, p outcomes.Project, args adviseArgs) (*outcomes.Advice, error) {
				return ledger.Advise(ctx, p, args.task(), args.K, args.Model)
			})),
		define("qa_status", reads, "Count the project's verified outcomes, by route, verdict and verifier. Not for one task: use qa_advise.",
			inProjectOf(func(ctx context.Context, p outcomes.Project, _ projectArgs) (*outcomes.Status, error) {
				return ledger.Status(ctx, p)
			})),
		define("qa_task_status", reads, "Describe the outcome of a check or an executed route, for a task board. Not a leave to close the task.",
			inProjectOf(func(ctx context.Context, p outcomes.Project, args taskStatusArgs) (*outcomes.TaskStatus, error) {
				return ledger.TaskStatus(ctx, p, args.TaskRef, args.OutcomeID)
			})),
		define("qa_import", stages, "Import the ledgers in a project's .botte folder, which stays as it is. Not for a project that you do not trust: its records shape the advice.",
			func(ctx context.Context, c call, args projectArgs) (*outcomes.Imported, error) {
				p, err := outcomes.ProjectOf(c.scope, args.Project)
				if err != nil {
					return nil, err
				}
				session, err := box.Open(ctx, c.scope, args.Project)
				if err != nil {
					return nil, err
				}
				defer session.End()
				return ledger.Import(ctx, session, p)
			}),
	}
}
