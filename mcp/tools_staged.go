package mcp

import (
	"context"

	"understudy/internal/app"
	"understudy/internal/change"
)

type getDiffArgs struct {
	OpID           string `json:"op_id" jsonschema:"a change's id, or one file's"`
	Offset         int64  `json:"offset,omitempty" jsonschema:"a page's next_offset"`
	IncludeContent bool   `json:"include_content,omitempty" jsonschema:"for one file, also return all of its new content"`
	AllowProtected bool   `json:"allow_protected,omitempty" jsonschema:"protected files in patch_path too"`
}

type discardWriteArgs struct {
	OpID string `json:"op_id" jsonschema:"a change's id, or one file's"`
}

func stagedTools() []tool {
	return []tool{
		define("list_staged", reads, "List the staged changes in the roots, with their files and verdicts. Not for their content: use get_diff.",
			func(ctx context.Context, c *app.Call, _ noArgs) (*app.Listing, error) {
				return c.Listing(ctx)
			}),
		define("get_diff", reads,
			"Review a staged change; patch_path is for git apply. Not for the project's own git diff.",
			func(ctx context.Context, c *app.Call, args getDiffArgs) (*app.Diff, error) {
				sel, err := c.Find(ctx, args.OpID)
				if err != nil {
					return nil, err
				}
				return c.Diff(ctx, sel, app.DiffOptions{
					Offset: args.Offset, IncludeContent: args.IncludeContent, AllowProtected: args.AllowProtected,
					MaxBytes: c.Config.Limits.MaxResultChars,
				})
			}),
		define("discard_write", alters, "Drop a staged change for good. Not to undo a commit.",
			func(ctx context.Context, c *app.Call, args discardWriteArgs) (*change.Discarded, error) {
				return c.Discard(ctx, args.OpID)
			}),
	}
}
