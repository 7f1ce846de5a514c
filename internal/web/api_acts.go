package web

import (
	"context"
	"errors"
	"slices"
	"strings"

	"understudy/internal/agent"
	"understudy/internal/app"
	"understudy/internal/change"
	checks "understudy/internal/project/check"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

type checked struct {
	Checks   []verdict `json:"checks"`
	Kept     bool      `json:"kept"` // with the change
	Warnings []string  `json:"warnings,omitempty"`
}

func check(ctx context.Context, c *app.Call, id string, chosen app.Chosen) (checked, error) {
	verdicts, areKept, err := c.CheckChosen(ctx, id, chosen)
	return checked{Checks: verdictsOf(verdicts), Kept: areKept}, err
}

type verifyArgs struct {
	Command  string `json:"command"` // empty: the change's own checks
	Strength bool   `json:"strength"`
}

func verify(ctx context.Context, c *app.Call, id string, args verifyArgs) (checked, error) {
	spec := checks.Spec{Command: sandbox.Command{Argv: checks.ArgvOf(args.Command)}, Strength: c.StrengthTime(args.Strength, 0)}
	if spec.Argv == nil {
		return checked{}, errors.New("the command has {file} inside quotes, where the shell would not fill it in; make it a word of its own")
	}
	result, err := c.VerifyInItsProject(ctx, id, spec)
	if err != nil {
		return checked{}, err
	}
	return checked{Checks: verdictsOf(result.Verdicts), Kept: true, Warnings: result.Warnings}, nil
}

type forgetArgs struct {
	Command string `json:"command"`
}

func forget(ctx context.Context, c *app.Call, id string, args forgetArgs) (struct{}, error) {
	sel, err := c.Find(ctx, id)
	if err != nil {
		return struct{}{}, err
	}
	i := slices.IndexFunc(sel.Checked(), func(v change.Verdict) bool { return text.JoinCommand(v.Argv) == args.Command })
	if i >= 0 {
		_, err = c.ForgetVerdict(ctx, sel.Change, sel.Checked()[i].Argv)
	}
	return struct{}{}, err
}

type written struct {
	CommitID string `json:"commit_id"`
	Files    int    `json:"files"`
	Remarks  string `json:"remarks"`
}

func commit(ctx context.Context, c *app.Call, id string, chosen app.Chosen) (*written, error) {
	result, err := c.CommitChosen(ctx, id, chosen)
	if err != nil {
		return nil, err
	}
	return &written{result.CommitID, result.Files, strings.Join(result.Remarks, " ")}, nil
}

type undoArgs struct {
	Force bool `json:"force"`
}

func undo(ctx context.Context, c *app.Call, id string, args undoArgs) (*written, error) {
	result, err := c.Undo(ctx, id, args.Force)
	if err != nil {
		return nil, err
	}
	return &written{result.UndoCommitID, result.Files, strings.Join(result.Remarks, " ")}, nil
}

func discard(ctx context.Context, c *app.Call, id string, _ struct{}) (*change.Discarded, error) {
	return c.Discard(ctx, id)
}

type followUpArgs struct {
	Seen string `json:"seen"`
	agent.Review
}

type followedUp struct {
	ChangeID string   `json:"change_id"`
	RunID    string   `json:"run_id"`
	Answer   string   `json:"answer"`
	Aborted  string   `json:"aborted"`
	Warnings []string `json:"warnings,omitempty"`
}

func followUp(ctx context.Context, c *app.Call, id string, args followUpArgs) (*followedUp, error) {
	r, err := c.FollowUp(ctx, id, args.Seen, args.Review)
	if err != nil {
		return nil, err
	}
	return &followedUp{r.ChangeID, r.RunID, r.FinalAnswer, r.Aborted, r.Warnings}, nil
}

func cancelTask(_ context.Context, c *app.Call, id string, _ struct{}) (struct{}, error) {
	return struct{}{}, c.CancelTask(id)
}
