package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"understudy/executor"
	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/project/check"
	"understudy/internal/project/testfile"
	"understudy/internal/routing/outcomes"
	"understudy/internal/state"
	"understudy/internal/state/usage"
	"understudy/internal/text"
)

// Result is a run's receipt. Only its diff, and what the model or a check says, may quote a file.
type Result struct {
	FinalAnswer string `json:"final_answer"`
	Aborted     string `json:"aborted,omitempty"` // why the run did not finish
	change.Receipt
	Diffstat       string        `json:"diffstat,omitempty"`
	Diff           string        `json:"diff,omitempty"` // if it is short, and did not fail
	Check          *check.Report `json:"check,omitempty"`
	Tried          string        `json:"tried,omitempty"`    // after a failure
	Strategy       Strategy      `json:"strategy,omitempty"` // that gave this result
	Verification   *Verification `json:"verification,omitempty"`
	Attempts       int           `json:"attempts,omitempty"` // that were made, where more than one was allowed
	Files          *FileCount    `json:"files,omitempty"`    // of for_each
	Steps          []Step        `json:"steps"`              // the last few
	EarlierSteps   int           `json:"earlier_steps,omitempty"`
	RunID          string        `json:"run_id"` // for `understudy log`
	ContextWarning string        `json:"context_warning,omitempty"`
	Warnings       []string      `json:"warnings,omitempty"`
	DelegatedBytes int           `json:"delegated_bytes"`
	Sandbox        executor.Info `json:"sandbox"`
	Usage          model.Usage   `json:"usage"`
	Note           string        `json:"note,omitempty"`

	TimedOut bool   `json:"-"`
	Trial    *Trial `json:"-"` // nil unless it says something of the strategy

	adds       bool // it changed something
	wentStale  bool // no check failed, but the user edited the project meanwhile
	hopeless   bool // another attempt could not pass either
	failures   int  // of its check
	dir        string
	transcript []model.Message
}

// Brief is a Result without what tells only how the run went.
type Brief struct {
	FinalAnswer string `json:"final_answer,omitempty"`
	Aborted     string `json:"aborted,omitempty"`
	change.BriefReceipt
	Diff           string        `json:"diff,omitempty"`
	Check          *check.Report `json:"check,omitempty"`
	Tried          string        `json:"tried,omitempty"`
	Verification   *Verification `json:"verification,omitempty"`
	ContextWarning string        `json:"context_warning,omitempty"`
	Warnings       []string      `json:"warnings,omitempty"`
	Note           string        `json:"note,omitempty"`
}

// Brief returns that.
func (r *Result) Brief() Brief {
	return Brief{r.FinalAnswer, r.Aborted, r.Briefly(), r.Diff, r.Check, r.Tried, r.Verification, r.ContextWarning, r.Warnings, r.Note}
}

// Step is one reply of the model that called tools.
type Step struct {
	Step      int       `json:"step"`
	ToolCalls []Outcome `json:"toolCalls"`
}

// Outcome says whether a call worked. A command that exits non-zero has not.
type Outcome struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
}

func (r *Result) addCost(other *Result) {
	r.Usage.Add(other.Usage)
	r.DelegatedBytes += other.DelegatedBytes
}

// Succeeded reports whether the run finished, and passed its checks.
func (r *Result) Succeeded() bool { return r.Aborted == "" && (r.Check == nil || r.Check.Passed) }

// willDo is false for a check that passes only because nothing was done.
func (r *Result) willDo() bool {
	if r.Check != nil {
		return (r.Check.Passed || r.wentStale) && r.adds
	}
	return r.Aborted == ""
}

// rank orders attempts: the greater is the better.
func (r *Result) rank() (rank []int) {
	for _, merit := range []bool{r.adds, r.willDo(), r.Check != nil && r.Check.Passed, r.Aborted == ""} {
		if rank = append(rank, 0); merit {
			rank[len(rank)-1] = 1
		}
	}
	return append(rank, -r.failures)
}

// maxReceiptCalls keeps a receipt short. The transcript has every step.
const maxReceiptCalls = 3

// finish completes the receipt, and logs the run.
func (r *run) finish(ctx context.Context, result *Result) {
	if r.task.SelfVerify && ctx.Err() == nil {
		result.Verification = r.review(ctx, result)
	}
	cancelled := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	if r.task.Steer != nil && len(r.task.Steer.Mail()) > 0 {
		result.Warnings = append(result.Warnings, "an injected instruction came too late, and the model never saw it")
	}
	calls := 0
	for i, step := range slices.Backward(result.Steps) {
		if calls += len(step.ToolCalls); calls > maxReceiptCalls && i < len(result.Steps)-1 {
			result.EarlierSteps, result.Steps = i+1, result.Steps[i+1:]
			break
		}
	}
	switch {
	case result.Check == nil && !result.adds:
		result.Note = "No file was changed, and the answer is unchecked."
	case result.Check == nil:
		result.Note = "The answer is the model's own word: nothing has been checked."
	case !result.adds:
		result.Note = "No file was changed."
	case result.Check.Passed && result.Check.BaselinePassed != nil && *result.Check.BaselinePassed:
		result.Note = "The check passed before the work too, so it does not show that the task was done."
	}
	if result.Change != nil {
		if checked, err := r.changes.Find(ctx, r.scope, result.ChangeID); err == nil { // it has had its verdict since it was staged
			result.Change, result.Next = checked.Change, checked.Next(r.words, r.sandbox.Config().WriteMode)
		}
		result.Diffstat, result.Diff = r.diffstat(ctx, result.Change.Ops), r.shortDiff(ctx, result)
		if result.Diff != "" && result.Check != nil {
			result.Next = result.Change.NextOnceShown(r.words, r.sandbox.Config().WriteMode)
		}
		if tests := r.changedTests(result.Change.Ops); len(tests) > 0 && r.only == nil && result.Succeeded() {
			warning := fmt.Sprintf("it changes %s, such as %s; %s keeps the model off them", text.Count(len(tests), "test file"), tests[0], r.words.Name("write_globs"))
			result.Warnings = append(result.Warnings, warning)
		}
	}
	result.RunID, result.Usage.ElapsedMs = state.NewID(), time.Since(r.began).Milliseconds()
	err := r.log.add(ctx, Run{
		ID: result.RunID, StartedAt: r.began.UnixMilli(), Dir: result.dir, Task: r.task.Text, Model: result.Usage.Model,
		ChangeID: result.ChangeID, Follows: cmp.Or(r.on, &change.Change{}).ID, Aborted: result.Aborted, Transcript: result.transcript, Terms: r.terms(),
	})
	if err != nil {
		result.Warnings = append(result.Warnings, "the transcript could not be saved: "+err.Error())
	}
	if r.Outcomes != nil && result.Check != nil && !result.hopeless && !cancelled {
		if err := errors.Join(r.keepOutcome(ctx, result), r.log.Learn(ctx, result.Trial)); err != nil {
			result.Warnings = append(result.Warnings, "the check's outcome could not be saved: "+err.Error())
		}
	}
}

// terms leaves out the project's own check, which a run that goes on from this one finds again.
func (r *run) terms() Terms {
	terms := Terms{r.task.Checks, absolute(r.scope, r.task.WriteGlobs), r.task.limits()}
	if r.isProjectsCheck {
		terms.Checks = nil
	}
	return terms
}

// counted takes a run that was cancelled for one with no check, since that says nothing of the model.
func (r *Result) counted(wasCancelled bool) usage.Totals {
	t := usage.Totals{Model: r.Usage.Model, Tasks: 1, DelegatedBytes: int64(r.DelegatedBytes)}
	if r.Check != nil && !wasCancelled {
		t.Checked = 1
	}
	if t.Checked > 0 && r.Check.Passed {
		t.Passed = 1
	}
	return t
}

func (r *run) keepOutcome(ctx context.Context, result *Result) error {
	project, err := outcomes.ProjectOf(r.scope, r.task.Dir)
	if err != nil {
		return err
	}
	return r.Outcomes.AddCheck(ctx, project, outcomes.Check{
		Task: r.task.Text, Model: result.Usage.Model, RunID: result.RunID, Passed: result.Check.Passed,
		Telling:  result.adds && (result.Check.BaselinePassed == nil || !*result.Check.BaselinePassed),
		Duration: time.Since(r.began), Tokens: result.Usage.PromptTokens + result.Usage.CompletionTokens,
	})
}

// maxInlineDiff is about what a call to get_diff would cost besides the patch.
const maxInlineDiff = 1200

// shortDiff leaves out a patch that is not to be applied as it is.
func (r *run) shortDiff(ctx context.Context, result *Result) string {
	needsReview := slices.ContainsFunc(result.StagedOps, func(op change.ReceiptOp) bool { return op.NeedsReview })
	if !result.Succeeded() || needsReview || result.MoreOps > 0 {
		return ""
	}
	var patch strings.Builder
	if r.changes.WritePatch(ctx, &patch, result.Change.Ops, change.OnlyUTF8) != nil || patch.Len() > maxInlineDiff {
		return ""
	}
	return patch.String()
}

func (r *run) diffstat(ctx context.Context, ops change.Ops) string {
	files, size := ops.Files(), change.Size{}
	for _, op := range files {
		stat, err := r.changes.Stat(ctx, op)
		if size.Add(stat.Size); err != nil {
			return text.Count(len(files), "file")
		}
	}
	return size.Of(len(files))
}

// changedTests names the tests that ops edit beyond the change that the run is on.
func (r *run) changedTests(ops change.Ops) (paths []string) {
	for _, op := range ops.Files() {
		before := r.on != nil && slices.ContainsFunc(r.on.Ops, func(old change.Op) bool { return old.Abs() == op.Abs() && old.New.Same(op.New) })
		if !before && testfile.IsTest(op.Path) {
			paths = append(paths, op.Path)
		}
	}
	return paths
}
