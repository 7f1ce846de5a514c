package mcp

import (
	"context"

	"understudy/internal/change"
)

type getDiffArgs struct {
	OpID           string `json:"op_id" jsonschema:"a change's id, or one file's"`
	Offset         int64  `json:"offset,omitempty" jsonschema:"a page's next_offset"`
	IncludeContent bool   `json:"include_content,omitempty" jsonschema:"for one file, also return all of its new content"`
}

type discardWriteArgs struct {
	OpID string `json:"op_id" jsonschema:"a change's id, or one file's"`
}

func reviewTools(changes *change.Store) []tool {
	return []tool{
		define("list_staged", reads, "List the staged changes in the roots, with their files and verdicts.",
			func(ctx context.Context, c call, _ noArgs) (*change.Listing, error) {
				return changes.Listing(ctx, c.scope, c.config.WriteMode)
			}),
		define("get_diff", reads,
			"Show a staged change as a git patch, with its verdict. A long one comes in pages; patch_path is a file with all of it, for `git apply`.",
			func(ctx context.Context, c call, args getDiffArgs) (*change.Review, error) {
				sel, err := changes.Find(ctx, c.scope, args.OpID)
				if err != nil {
					return nil, err
				}
				return changes.Review(ctx, c.scope, sel, change.ReviewOptions{
					Offset: args.Offset, IncludeContent: args.IncludeContent, MaxBytes: c.config.Limits.MaxResultChars, WriteMode: c.config.WriteMode,
				})
			}),
		define("discard_write", alters, "Drop a staged change, or one file of it, for good. The project is not touched.",
			func(ctx context.Context, c call, args discardWriteArgs) (*change.Discarded, error) {
				return changes.Discard(ctx, c.scope, args.OpID)
			}),
	}
}
