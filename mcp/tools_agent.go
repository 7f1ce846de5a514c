package mcp

import (
	"context"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/text/schema"
)

// onChange is the argument of every tool that runs, reads or edits.
type onChange struct {
	On string `json:"on,omitempty" jsonschema:"a change id to apply first"`
}

type verifyMode string

func (verifyMode) JSONSchema() *jsonschema.Schema { return schema.Enum("none", "self") }

type runLocalAgentArgs struct {
	Task         string         `json:"task" jsonschema:"a few exact sentences"`
	Check        []string       `json:"check,omitempty" jsonschema:"argv that must exit 0; it retries until then"`
	Checks       [][]string     `json:"checks,omitempty" jsonschema:"several; all must pass"`
	WriteGlobs   []string       `json:"write_globs,omitempty" jsonschema:"all it may change, as src/**. Name tests to let it rewrite them"`
	Attempts     int            `json:"attempts,omitempty" jsonschema:"fresh tries"`
	Strategy     agent.Strategy `json:"strategy,omitempty" rare:"true"`
	Escalate     []string       `json:"escalate,omitempty" jsonschema:"models to try next" rare:"true"`
	Context      string         `json:"context,omitempty" jsonschema:"such as an error message"`
	Files        []string       `json:"files,omitempty" jsonschema:"up to 50, put in the prompt; or FILE:FIRST-LAST"`
	Paths        []string       `json:"paths,omitempty" jsonschema:"to point it at, unread"`
	Cwd          string         `json:"cwd,omitempty" jsonschema:"default: the first root"`
	ContinueFrom string         `json:"continue_from,omitempty" jsonschema:"a change id to go on from"`
	ForEach      string         `json:"for_each,omitempty" jsonschema:"a glob: one run per file, one change. {file} in task and check is the file"`
	Containing   string         `json:"containing,omitempty" jsonschema:"for_each takes only the files with this text"`
	Keep         []string       `json:"keep,omitempty" jsonschema:"globs of ignored files to stage" rare:"true"`
	AllowedTools []string       `json:"allowed_tools,omitempty" jsonschema:"of read_file, list_dir, search_files, stage_edit, stage_write, stage_delete, stage_move, run_command, verify_staged" rare:"true"`
	Verify       verifyMode     `json:"verify,omitempty" jsonschema:"self: it reviews its work" rare:"true"`
	MaxSteps     int            `json:"max_steps,omitempty" rare:"true"`
	TimeoutS     config.Seconds `json:"timeout_s,omitempty"`
	RunAsync     bool           `json:"run_async,omitempty" jsonschema:"return a job_id at once" rare:"true"`
	onChange
	brevity
	generation
}

type proposeArgs struct {
	Path        string `json:"path" jsonschema:"a file, or FILE:FIRST-LAST"`
	Instruction string `json:"instruction"`
	onChange
	generation
}

func agentTools() []tool {
	propose := func(byHunks bool) func(context.Context, *app.Call, proposeArgs) (*agent.Proposed, error) {
		return func(ctx context.Context, c *app.Call, args proposeArgs) (*agent.Proposed, error) {
			return c.Propose(ctx, agent.Proposal{
				Path: args.Path, Instruction: args.Instruction, ByHunks: byHunks, On: args.On, Provider: args.Provider, Params: args.params(),
			})
		}
	}
	return []tool{
		define("run_local_agent", stages,
			"Have a local model do a small, exact task in a container, and stage its change. Give check: the model can be wrong, and check.passed cannot. Not for design or security work.",
			func(ctx context.Context, c *app.Call, args runLocalAgentArgs) (any, error) {
				if len(args.Check) > 0 {
					args.Checks = append([][]string{args.Check}, args.Checks...)
				}
				result, err := c.RunAgent(ctx, agent.Task{
					Text: args.Task, Context: args.Context, Files: args.Files, Paths: args.Paths, Dir: args.Cwd, AllowedTools: args.AllowedTools,
					Provider: args.Provider, Params: args.params(), MaxSteps: args.MaxSteps, Timeout: args.TimeoutS,
					Checks: args.Checks, WriteGlobs: args.WriteGlobs, Attempts: args.Attempts, Strategy: args.Strategy, Escalate: args.Escalate, SelfVerify: args.Verify == "self",
					On: args.On, ContinueFrom: args.ContinueFrom, ForEach: args.ForEach, Containing: args.Containing, Keep: args.Keep,
				})
				return inForm(args.brevity, result, err)
			}).steered(),
		define("propose_edit", stages,
			"Have a local model make one small edit to one file, and stage it. Not for several files, or with a check: use run_local_agent.",
			propose(true)).slow(),
		define("propose_write", stages,
			"Have a local model write one whole file, new or short, and stage it. Not for part of a long file: use propose_edit.",
			propose(false)).slow(),
	}
}
