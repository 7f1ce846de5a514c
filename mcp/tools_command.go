package mcp

import (
	"context"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
)

type runCommandArgs struct {
	Argv       []string       `json:"argv" jsonschema:"the program and its arguments; there is no shell"`
	Cwd        string         `json:"cwd,omitempty" jsonschema:"default: the first root"`
	TimeoutS   config.Seconds `json:"timeout_s,omitempty"`
	Keep       []string       `json:"keep,omitempty" jsonschema:"globs of files to stage though git ignores them, as dist"`
	SandboxID  string         `json:"sandbox_id,omitempty" jsonschema:"from open_sandbox: run there, and stage nothing" rare:"true"`
	Background bool           `json:"background,omitempty" jsonschema:"with sandbox_id: return at once; get_output reads what it prints" rare:"true"`
	onChange
	brevity
}

type verifyStagedArgs struct {
	OpID         string         `json:"op_id" jsonschema:"a change's id, or one file's"`
	Argv         []string       `json:"argv,omitempty" jsonschema:"{file} is the changed files; a file's id appends it. Default: its checks so far"`
	Cwd          string         `json:"cwd,omitempty" jsonschema:"default: the root, or for a file's id its folder"`
	RestorePaths []string       `json:"restore_paths,omitempty" jsonschema:"unused" rare:"true"`
	TimeoutS     config.Seconds `json:"timeout_s,omitempty"`
	Strength     bool           `json:"strength,omitempty" jsonschema:"list untested changed lines"`
	onChange
	brevity
}

type getOutputArgs struct {
	ID      string `json:"id" jsonschema:"the out_… id in a result that was cut, or a reversible_key"`
	Offset  int64  `json:"offset,omitempty" jsonschema:"in bytes: a page's next_offset"`
	Pattern string `json:"pattern,omitempty" jsonschema:"a regular expression: return only the lines that match, each behind its offset"`
}

func commandTools() []tool {
	return []tool{
		define("run_command", stages,
			"Run one whitelisted program in a container with no network or secrets, and stage what it writes. Not to check a change: use verify_staged.",
			runCommand).slow(),
		define("verify_staged", stages,
			"Run a check in a fresh container with a staged change applied, and keep the verdict. Not to edit: what it writes is dropped.",
			func(ctx context.Context, c *app.Call, args verifyStagedArgs) (any, error) {
				cmd := sandbox.Command{Argv: args.Argv, Dir: args.Cwd, Timeout: args.TimeoutS, On: args.On}
				result, err := c.Verify(ctx, args.OpID, check.Spec{Command: cmd, Strength: c.StrengthTime(args.Strength, 0)})
				return inForm(args.brevity, result, err)
			}).slow(),
		define("get_output", reads,
			"Page through or search output that another result cut short. Not to read it all, if a pattern will do.",
			func(_ context.Context, c *app.Call, args getOutputArgs) (output.Page, error) {
				return c.ReadOutput(args.ID, args.Offset, args.Pattern)
			}),
	}
}

func runCommand(ctx context.Context, c *app.Call, args runCommandArgs) (any, error) {
	cmd := sandbox.Command{Argv: args.Argv, Dir: args.Cwd, Timeout: args.TimeoutS, On: args.On, Keep: args.Keep}
	switch {
	case args.Background:
		return c.StartInSandbox(ctx, args.SandboxID, cmd)
	case args.SandboxID != "":
		result, err := c.RunInSandbox(ctx, args.SandboxID, cmd)
		return inForm(args.brevity, result, err)
	}
	result, err := c.RunCommand(ctx, "run_command", cmd)
	return inForm(args.brevity, result, err)
}
