package mcp

import (
	"context"
	"fmt"

	"understudy/internal/agent"
	"understudy/internal/config"
	"understudy/internal/model"
)

type runLocalAgentArgs struct {
	Task         string         `json:"task" jsonschema:"what to do, in a few exact sentences"`
	Context      string         `json:"context,omitempty" jsonschema:"background, such as an error message"`
	Files        []string       `json:"files,omitempty" jsonschema:"up to 50 files to put in the model's prompt"`
	Paths        []string       `json:"paths,omitempty" jsonschema:"paths to point the model at, unread"`
	Cwd          string         `json:"cwd,omitempty" jsonschema:"default: the first root"`
	AllowedTools []string       `json:"allowed_tools,omitempty" jsonschema:"of read_file, list_dir, search_files, stage_edit, stage_write, stage_delete, stage_move, run_command, verify_staged"`
	Model        string         `json:"model,omitempty"`
	Provider     string         `json:"provider,omitempty"`
	NumCtx       int            `json:"num_ctx,omitempty"`
	MaxSteps     int            `json:"max_steps,omitempty"`
	Temperature  *float64       `json:"temperature,omitempty"`
	Think        model.Think    `json:"think,omitempty"`
	Options      model.Options  `json:"options,omitempty" jsonschema:"the provider's own options"`
	TimeoutS     config.Seconds `json:"timeout_s,omitempty"`
}

func agentTools(a *agent.Agent) []tool {
	return []tool{define("run_local_agent", stages,
		"Have a local model do a small, exact task in a throwaway container: it reads, edits and runs commands there. "+
			"Returns its answer and a staged change; the project is untouched. Use it for routine edits and look-ups, "+
			"not for design or security work. The model can be wrong: follow with verify_staged.",
		func(ctx context.Context, c call, args runLocalAgentArgs) (*agent.Result, error) {
			return a.Run(ctx, c.scope, agent.Task{
				Text: args.Task, Context: args.Context, Files: args.Files, Paths: args.Paths, Dir: args.Cwd,
				AllowedTools: args.AllowedTools, Provider: args.Provider, MaxSteps: args.MaxSteps, Timeout: args.TimeoutS,
				Params: model.Params{Model: args.Model, NumCtx: args.NumCtx, Temperature: args.Temperature, Think: args.Think, Options: args.Options},
				Watch: func(e agent.Event) {
					if e.Tool == "" {
						c.progress(fmt.Sprintf("step %d: %s", e.Step, e.Model), e.Step, e.MaxSteps)
					}
				},
			})
		})}
}
