package mcp

import (
	"context"

	"understudy/internal/config"
	"understudy/internal/output"
	"understudy/internal/sandbox"
)

type runCommandArgs struct {
	Argv     []string       `json:"argv" jsonschema:"the program and its arguments; there is no shell"`
	Cwd      string         `json:"cwd,omitempty" jsonschema:"default: the first root"`
	TimeoutS config.Seconds `json:"timeout_s,omitempty"`
	onChange
}

type verifyStagedArgs struct {
	OpID         string         `json:"op_id" jsonschema:"a change's id, or one file's"`
	Argv         []string       `json:"argv" jsonschema:"the check; {file} stands for the changed files. With a file's id and no {file}, the file is appended"`
	Cwd          string         `json:"cwd,omitempty" jsonschema:"default: the root, or for a file's id its folder"`
	RestorePaths []string       `json:"restore_paths,omitempty" jsonschema:"not needed: the check cannot touch the project"`
	TimeoutS     config.Seconds `json:"timeout_s,omitempty"`
	onChange
}

type getOutputArgs struct {
	ID      string `json:"id" jsonschema:"the out_… id in a result that was cut, or a reversible_key"`
	Offset  int64  `json:"offset,omitempty" jsonschema:"in bytes: a page's next_offset"`
	Pattern string `json:"pattern,omitempty" jsonschema:"a regular expression: return only the lines that match, each behind its offset"`
}

func commandTools(box *sandbox.Sandbox, outputs *output.Store) []tool {
	return []tool{
		define("run_command", stages,
			`Run one whitelisted program, such as ["gofmt","-w","."], in a throwaway container with no network or secrets. `+
				"What it writes comes back as a staged change. To test a staged change, use verify_staged instead.",
			func(ctx context.Context, c call, args runCommandArgs) (*sandbox.CommandResult, error) {
				return box.Run(ctx, c.scope, "run_command", sandbox.Command{Argv: args.Argv, Dir: args.Cwd, Timeout: args.TimeoutS, On: args.On})
			}).slow(),
		define("verify_staged", stages,
			`Run a check, such as ["go","test","./..."], in a fresh container with a staged change applied. `+
				"ok is true only if it exited 0. The verdict is kept with the change; what the check writes is dropped.",
			func(ctx context.Context, c call, args verifyStagedArgs) (*sandbox.VerifyResult, error) {
				return box.Verify(ctx, c.scope, args.OpID, sandbox.Command{Argv: args.Argv, Dir: args.Cwd, Timeout: args.TimeoutS, On: args.On})
			}).slow(),
		define("get_output", reads,
			"Page through or search output that another result cut short. Prefer a pattern to reading it all.",
			func(_ context.Context, c call, args getOutputArgs) (output.Page, error) {
				return outputs.Read(args.ID, args.Offset, args.Pattern, c.config.Limits.MaxResultChars)
			}),
	}
}
