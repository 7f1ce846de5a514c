package mcp

import (
	"context"

	"understudy/internal/agent/workercli"
	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/model"
)

type workerArgs struct {
	Task       string `json:"task"`
	WorkingDir string `json:"working_dir"`
	onChange
}

type executeArgs struct {
	workerArgs
	Files []string `json:"files,omitempty" jsonschema:"files to point the worker at, unread"`
}

type executeWithContextArgs struct {
	workerArgs
	ContextFiles []string `json:"context_files" jsonschema:"files to put in the prompt"`
}

func workerTools(cfg *config.Config) []tool {
	const plain, withContext = "execute_task", "execute_task_with_context"
	return []tool{
		define("health_check", reads, "Show whether the model server that execute_task uses is online, and its models. Not for other providers: use list_models.",
			func(ctx context.Context, c *app.Call, _ noArgs) (model.Health, error) {
				return c.WorkerHealth(ctx)
			}),
		define(plain, writing(cfg, plain),
			"Have a worker CLI, by default Qwen Code, do a task on a local model in a container, and stage what it wrote. Not with a check: use run_local_agent.",
			func(ctx context.Context, c *app.Call, args executeArgs) (*workercli.Result, error) {
				return c.RunWorker(ctx, workercli.Task{Source: plain, Text: args.Task, Dir: args.WorkingDir, On: args.On, Files: args.Files})
			}).slow(),
		define(withContext, writing(cfg, withContext), "As execute_task, with the content of some files in the prompt. Not for files too long for its context.",
			func(ctx context.Context, c *app.Call, args executeWithContextArgs) (*workercli.Result, error) {
				return c.RunWorker(ctx, workercli.Task{Source: withContext, Text: args.Task, Dir: args.WorkingDir, On: args.On, ContextFiles: args.ContextFiles})
			}).slow(),
	}
}
