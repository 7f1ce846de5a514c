package mcp

import (
	"context"

	"understudy/internal/app"
	"understudy/internal/change"
	"understudy/internal/config"
	"understudy/internal/project/stage"
	"understudy/internal/reviewbot"
	"understudy/internal/text"
)

type getDiffArgs struct {
	OpID           string   `json:"op_id" jsonschema:"a change's id, or one file's"`
	Summary        bool     `json:"summary,omitempty" jsonschema:"each repeated edit once, then all others: far shorter"`
	Paths          []string `json:"paths,omitempty" jsonschema:"only these files, folders or globs"`
	Offset         int64    `json:"offset,omitempty" jsonschema:"a page's next_offset"`
	IncludeContent bool     `json:"include_content,omitempty" jsonschema:"for one file, also return all of its new content" rare:"true"`
	AllowProtected bool     `json:"allow_protected,omitempty" jsonschema:"protected files in patch_path too"`
}

type stageEditsArgs struct {
	Edits   []stage.Edit  `json:"edits,omitempty" jsonschema:"search must be in the file once"`
	Writes  []stage.Write `json:"writes,omitempty" jsonschema:"whole files; FILE:FIRST-LAST replaces those lines"`
	Deletes []string      `json:"deletes,omitempty"`
	Patch   string        `json:"patch,omitempty" jsonschema:"a unified diff"`
	onChange
	brevity
}

type reviewChangeArgs struct {
	OpID     string         `json:"op_id" jsonschema:"a change's id"`
	Checks   [][]string     `json:"checks,omitempty" jsonschema:"each an argv, run without the change and with it"`
	NoModel  bool           `json:"no_model,omitempty" jsonschema:"run only the checks"`
	TimeoutS config.Seconds `json:"timeout_s,omitempty" jsonschema:"of one run of a check"`
	generation
}

func (args reviewChangeArgs) request() reviewbot.Request {
	req := reviewbot.Request{Change: args.OpID, NoModel: args.NoModel, Timeout: args.TimeoutS, Provider: args.Provider, Params: args.params()}
	for _, argv := range args.Checks {
		req.Checks = append(req.Checks, reviewbot.Command{Text: text.JoinCommand(argv), Argv: argv})
	}
	return req
}

type discardWriteArgs struct {
	OpID string `json:"op_id" jsonschema:"a change's id, or one file's"`
}

func stagedTools() []tool {
	return []tool{
		define("stage_edits", stages, "Stage your own edits, all or nothing, such as a failing test for run_local_agent to make pass. Not to write the project.",
			func(ctx context.Context, c *app.Call, args stageEditsArgs) (any, error) {
				staged, err := c.Stage(ctx, stage.Request{
					Edits: args.Edits, Writes: args.Writes, Deletes: args.Deletes, Patch: args.Patch, On: args.On, Source: "stage_edits",
				})
				return inForm(args.brevity, staged, err)
			}).slow(),
		define("review_change", stages,
			"Review a staged change before its commit: a local model looks for faults and stages a test that shows each, and checks show what newly fails. Not for a verdict: use verify_staged.",
			func(ctx context.Context, c *app.Call, args reviewChangeArgs) (*reviewbot.Report, error) {
				return c.Review(ctx, args.request())
			}).slow(),
		define("list_staged", reads, "List the staged changes in the roots, with their files and verdicts. Not for their content: use get_diff.",
			func(ctx context.Context, c *app.Call, _ noArgs) (*app.Listing, error) {
				return c.Listing(ctx)
			}),
		define("get_diff", reads,
			"Review a staged change; patch_path is for git apply. Not for the project's own git diff.",
			func(ctx context.Context, c *app.Call, args getDiffArgs) (any, error) {
				sel, err := c.Find(ctx, args.OpID)
				if err != nil {
					return nil, err
				}
				diff, err := c.Diff(ctx, sel, app.DiffOptions{
					Offset: args.Offset, IncludeContent: args.IncludeContent, AllowProtected: args.AllowProtected,
					Summary: args.Summary, Paths: args.Paths, MaxBytes: c.Config.Limits.MaxResultChars,
				})
				if err == nil && args.Summary {
					return diff.Digest(), nil
				}
				return diff, err
			}),
		define("discard_write", alters, "Drop a staged change for good. Not to undo a commit.",
			func(ctx context.Context, c *app.Call, args discardWriteArgs) (*change.Discarded, error) {
				return c.Discard(ctx, args.OpID)
			}),
	}
}
