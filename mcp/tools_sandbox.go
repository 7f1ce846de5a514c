package mcp

import (
	"context"

	"understudy/internal/app"
)

type stageSandboxArgs struct {
	SandboxID string   `json:"sandbox_id"`
	Keep      []string `json:"keep,omitempty" jsonschema:"globs of files to stage though git ignores them, as dist"`
	brevity
}

func sandboxTools() []tool {
	return []tool{
		define("open_sandbox", stages,
			"Open a container that lasts, as for a dev server: run_command with its sandbox_id runs there, side by side or in the background. "+
				"It has the project as it is now, and sees no later edit. Not for one command, or for a check.",
			func(ctx context.Context, c *app.Call, args onChange) (*app.OpenedSandbox, error) {
				return c.OpenSandbox(ctx, "open_sandbox", args.On)
			}).slow(),
		define("stage_sandbox", stages,
			"Stage all that a sandbox has written so far as one change. Its processes go on. Not to end it: use close_sandbox.",
			func(ctx context.Context, c *app.Call, args stageSandboxArgs) (any, error) {
				staged, err := c.StageSandbox(ctx, args.SandboxID, false, args.Keep)
				return inForm(args.brevity, staged, err)
			}).slow(),
		define("close_sandbox", stages,
			"End a sandbox and its processes, and stage all that it has written. Not to drop that: use discard_write after it.",
			func(ctx context.Context, c *app.Call, args stageSandboxArgs) (any, error) {
				staged, err := c.StageSandbox(ctx, args.SandboxID, true, args.Keep)
				return inForm(args.brevity, staged, err)
			}).slow(),
	}
}
