package mcp

import (
	"context"

	"understudy/internal/app"
	"understudy/internal/change"
)

type rebaseChangeArgs struct {
	OpID string `json:"op_id" jsonschema:"a change's id"`
	brevity
}

type mergeChangesArgs struct {
	OpIDs []string `json:"op_ids" jsonschema:"two changes' ids, or more"`
	brevity
}

type pickChangeArgs struct {
	OpID  string   `json:"op_id" jsonschema:"a change's id"`
	Paths []string `json:"paths,omitempty" jsonschema:"files, folders, globs or FILE:FIRST-LAST"`
	Hunks []int    `json:"hunks,omitempty" jsonschema:"counted from 1 through all of get_diff's patch"`
	brevity
}

func reworkTools() []tool {
	return []tool{
		define("rebase_change", stages,
			"Stage a change's edits anew on the project as it is now, after the user has edited its files, and run its checks again. Not to write it: use commit_write with merge.",
			func(ctx context.Context, c *app.Call, args rebaseChangeArgs) (any, error) {
				reworked, err := c.Rebase(ctx, "rebase_change", args.OpID)
				return inForm(args.brevity, reworked, err)
			}).slow(),
		define("merge_changes", stages,
			"Combine staged changes into one new change, and run all their checks on it. Not for git's branches.",
			func(ctx context.Context, c *app.Call, args mergeChangesArgs) (any, error) {
				reworked, err := c.Merge(ctx, "merge_changes", args.OpIDs)
				return inForm(args.brevity, reworked, err)
			}).slow(),
		define("pick_change", stages,
			"Split a staged change: stage only some of its files or hunks as a new change, and run its checks on that. Not to read a part: use get_diff with paths.",
			func(ctx context.Context, c *app.Call, args pickChangeArgs) (any, error) {
				reworked, err := c.Pick(ctx, "pick_change", args.OpID, change.Choice{Paths: args.Paths, Hunks: args.Hunks, Form: change.OnlyUTF8})
				return inForm(args.brevity, reworked, err)
			}).slow(),
	}
}
