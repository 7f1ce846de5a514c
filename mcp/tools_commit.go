package mcp

import (
	"context"
	"errors"

	"understudy/internal/app"
	"understudy/internal/change"
)

type commitWriteArgs struct {
	OpID           string `json:"op_id" jsonschema:"a change's id, or one file's"`
	Path           string `json:"path" jsonschema:"the file, or a folder that holds all the files"`
	Summary        string `json:"summary" jsonschema:"one line on the change"`
	Merge          bool   `json:"merge,omitempty" jsonschema:"keep edits made meanwhile; checks again"`
	Force          bool   `json:"force,omitempty" jsonschema:"overwrite them"`
	AllowProtected bool   `json:"allow_protected,omitempty" jsonschema:"also write files marked needs_review"`
	AllowFailed    bool   `json:"allow_failed,omitempty" jsonschema:"though it is unfinished or failed its check"`
	brevity
}

type revertWriteArgs struct {
	CommitID string `json:"commit_id"`
}

type uncommitWriteArgs struct {
	CommitID string `json:"commit_id"`
	Force    bool   `json:"force,omitempty" jsonschema:"overwrite files that changed since the commit"`
}

type commitList struct {
	Commits []*change.Commit `json:"commits"`
	More    int              `json:"more,omitempty"`
}

type reverted struct {
	*app.Diff
	StagedOps []change.ReceiptOp `json:"staged_ops"`
	MoreOps   int                `json:"more_ops,omitempty"`
	Next      string             `json:"next"`
}

const maxListedCommits = 20

var errNoCommitID = errors.New("commit_id is empty; list_commits shows the ids")

func commitTools() []tool {
	return []tool{
		define("commit_write", alters,
			"Write a staged change to the project, all or nothing. Not before you review it, nor in write_mode propose.",
			func(ctx context.Context, c *app.Call, args commitWriteArgs) (any, error) {
				if args.Path == "" {
					return nil, errors.New("path is empty; give the file, or a folder that holds all the files")
				}
				committed, err := c.Commit(ctx, change.CommitRequest{
					ID: args.OpID, Path: args.Path, Summary: args.Summary, Merge: args.Merge,
					Force: args.Force, AllowProtected: args.AllowProtected, AllowFailed: args.AllowFailed,
				})
				return inForm(args.brevity, committed, err)
			}).slowWith("merge").committing(),
		define("list_commits", reads, "List the newest 20 changes that understudy wrote to the roots. Not for git's commits.",
			func(ctx context.Context, c *app.Call, _ noArgs) (commitList, error) {
				all, err := c.Commits(ctx)
				shown := min(len(all), maxListedCommits)
				return commitList{Commits: all[:shown], More: len(all) - shown}, err
			}),
		define("revert_write", stages, "Stage the reverse of a commit, to be reviewed and applied like any change. It works in every write mode. Not to undo at once: use uncommit_write.",
			func(ctx context.Context, c *app.Call, args revertWriteArgs) (*reverted, error) {
				if args.CommitID == "" {
					return nil, errNoCommitID
				}
				receipt, err := c.Revert(ctx, args.CommitID)
				if err != nil {
					return nil, err
				}
				diff, err := c.Diff(ctx, change.Selection{Change: receipt.Change}, app.DiffOptions{MaxBytes: c.Config.Limits.MaxResultChars / 2})
				return &reverted{Diff: diff, StagedOps: receipt.StagedOps, MoreOps: receipt.MoreOps, Next: receipt.Next}, err
			}),
		define("uncommit_write", alters,
			"Undo a commit at once, all or nothing; undoing the returned undo_commit_id redoes it. It works only in write_mode write. Not for a change that is only staged: use discard_write.",
			func(ctx context.Context, c *app.Call, args uncommitWriteArgs) (*change.Undone, error) {
				if args.CommitID == "" {
					return nil, errNoCommitID
				}
				return c.Undo(ctx, args.CommitID, args.Force)
			}),
	}
}
