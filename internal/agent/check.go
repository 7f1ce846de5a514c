package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/model"
	"understudy/internal/project/check"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// checked is one run of each check.
type checked check.Outcomes

// maxTries is how often a check is run while the user's edits keep making it stale.
const maxTries = 3

func (c checked) decisive() *check.Outcome { return check.Outcomes(c).Decisive() }

func (c checked) passed() bool { return c.decisive().Verdict.OK }

func (c checked) failed() bool {
	return slices.ContainsFunc(c, func(o *check.Outcome) bool { return o.Verdict.Failed() })
}

// isHopeless reports a failure that more work by the model cannot mend.
func (c checked) isHopeless() bool {
	return slices.ContainsFunc(c, func(o *check.Outcome) bool { return o.Undecided }) || !c.passed() && !c.failed()
}

// checkBaseline runs the checks that need no changed file, and refuses one that cannot start.
func (r *run) checkBaseline(ctx context.Context) (all checked, err error) {
	for _, argv := range r.task.Checks {
		if check.NamesFiles(argv) {
			continue
		}
		r.tell("checking before the work")
		o, err := r.runCheck(ctx, r.on, argv)
		if err != nil {
			return nil, err
		}
		if r.cannotStart(o) {
			return nil, fmt.Errorf("the check `%s` cannot start (exit code %d), so no work was done:\n%s",
				text.JoinCommand(argv), o.ExitCode, strings.Join(append([]string{text.Tail(strings.TrimSpace(o.Printed), check.FailedTail)}, o.Hints...), "\n"))
		}
		all = append(all, o)
	}
	return all, nil
}

// cannotStart spares a check that lacks a file of the project which the task speaks of, and may be to write.
func (r *run) cannotStart(o *check.Outcome) bool {
	isAskedFor := func(word string) bool {
		return strings.ContainsAny(word, "./") && strings.Contains(o.Printed, word) && strings.Contains(r.task.Text, filepath.Base(word))
	}
	if m := missingBelow.FindStringSubmatch(o.Printed); m != nil && !o.OK() && o.TestsRun() == 0 {
		return !strings.Contains(r.task.Text, filepath.Base(m[1]+m[2]))
	}
	return change.CouldNotStart(o.ExitCode) && !slices.ContainsFunc(strings.Fields(strings.Join(o.Verdict.Argv, " ")), isAskedFor)
}

// missingBelow matches the words of make and of `python -m` for a program that they cannot find. Their exit codes do not tell.
var missingBelow = lazy.Compile(`(?m)(\S+): (?:command not found|not found|No such file or directory)\n.*\] Error 127$|^\S*python[\d.]*: No module named (\S+)$`)

// checkChange runs each check, and keeps the verdicts with c, which may be nil. One that could not be run has failed.
func (r *run) checkChange(ctx context.Context, c *change.Change, checks [][]string) (all checked) {
	r.tell("checking the change")
	for _, argv := range checks {
		o, err := r.runCheck(ctx, c, argv)
		if err != nil {
			o = &check.Outcome{Run: &testrun.Run{}, Undecided: true}
			o.Verdict = change.Verdict{Checking: change.Checking{Argv: argv, Dir: r.checkDir}, ExitCode: -1}
			o.Printed = sandbox.Cause(ctx, err).Error()
			o.Verdict.Detail = o.Detail()
		} else if check.NamesFiles(argv) && r.cannotStart(o) {
			o.Undecided = true
		}
		all = append(all, o)
	}
	r.record(ctx, c, all)
	r.tell("the check %s", map[bool]string{true: "passed", false: "did not pass"}[all.passed()])
	return all
}

func (r *run) runCheck(ctx context.Context, c *change.Change, argv []string) (o *check.Outcome, err error) {
	if argv, err = check.ExpandFiles(argv, check.FilesOf(c)); err != nil {
		return nil, err
	}
	one := check.Spec{Tell: func(notice string) { r.tell("%s", notice) }, Command: sandbox.Command{
		Argv: argv, Dir: r.checkDir, By: policy.Operator(), Timeout: r.cfg.Limits.RunCommandTimeout, Stdout: output.NewCapture(0), Stderr: output.NewCapture(0),
	}}
	for range maxTries {
		if o, err = r.series.Judge(ctx, c, one); err != nil || o.Verdict.StaleBecause != change.ChangedMeanwhile || o.Verdict.Failed() {
			break
		}
	}
	return o, err
}

// record gives verdicts to a change that holds the bytes that were checked.
func (r *run) record(ctx context.Context, c *change.Change, all checked) {
	for _, o := range all {
		if c != nil {
			_ = r.changes.Record(context.WithoutCancel(ctx), c, o.Verdict) // it then shows as unchecked
		}
	}
}

// report puts the checks' outcome into a result.
func (r *run) report(result *Result, last checked) {
	result.Check = check.Outcomes(last).Report()
	if len(r.baseline) > 0 {
		result.Check.BaselinePassed = new(!r.baseline.failed())
	}
	for _, o := range last {
		result.Warnings = append(result.Warnings, o.Hints...)
	}
	result.failures = len(last.decisive().Telling().Failures)
	result.hopeless, result.wentStale = last.isHopeless(), !last.passed() && !last.failed()
}

func failure(o *check.Outcome, limit int) string {
	how := fmt.Sprintf("fails with exit code %d", o.ExitCode)
	switch reason, _, _ := strings.Cut(o.Verdict.Reason, ";"); { // the rest is advice for the caller
	case reason != "":
		how = "does not count as passed, as " + reason
	case o.TimedOut:
		how = "does not end in time"
	}
	return how + ":\n" + text.Fenced(o.Telling().Brief(limit))
}

// complaint is what a model is told when it has said that it is done, and is not.
func (c checked) complaint(differs bool, limit int) model.Message {
	o := c.decisive()
	lead, advice := "The task is not done. With your changes, the check ", "Find the cause, and fix it with the tools."
	if !differs {
		lead = "The task is not done: you have changed no file, and the check "
	}
	if len(c) > 1 {
		lead += "`" + text.JoinCommand(o.Verdict.Argv) + "` "
	}
	if o.Verdict.Reason != "" {
		advice = "Leave the tests and their settings as they were, and fix the code with the tools."
	}
	return model.Message{Role: model.User, Content: lead + failure(o, limit) + "\n" + advice}
}
