package reviewbot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/config"
	"understudy/internal/project/testrun"
	"understudy/internal/sandbox"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
	"understudy/policy"
)

// side is one run of a check.
type side struct{ *testrun.Observed }

func (s side) run() Run { return Run{s.ExitCode, s.TimedOut, s.DurationMs} }

// compared is a check with its new failures.
type compared struct {
	Checked
	how      string // it got worse as a whole, or ""
	argv     []string
	runner   string // that it starts, if that is one and can be given a filter
	failures []testrun.Failure
	removed  []testrun.Failure // of the base's tests, which the change took away
}

func (v *run) runCheck(ctx context.Context, command Command, on version) (side, error) {
	v.tell("on %s: %s", on.name, command.Text)
	session, err := v.open(ctx, on)
	if err != nil {
		return side{}, err
	}
	defer session.End()
	if !on.hasBase {
		v.noteOnline(command.Text, OfHead, session.Config.Sandbox.Hosts.With(v.scope.Hosts()).Entries())
	}
	if on.isBase {
		defer session.Close() // before the head starts, which is then spared compiling the same
	}
	observed, err := testrun.Observe(ctx, session, v.quietly(command.Argv, cmp.Or(v.Timeout, v.Config.Limits.RunCommandTimeout)))
	if err != nil {
		return side{}, fmt.Errorf("`%s`: %w", command.Text, err)
	}
	if ran := (side{observed}); !ran.OK() && resources[ran.Limit] != "" {
		return ran, exhausted{ran, on.name}
	}
	return side{observed}, nil
}

// resources names what a run can use up.
var resources = map[policy.Limit]string{policy.LimitMemory: "memory", policy.LimitDisk: "disk space", policy.LimitPids: "processes"}

// exhausted is a run that a limit has ended. That says too little of the change, and nothing of its tests.
type exhausted struct {
	side
	on string
}

func (e exhausted) Error() string {
	return fmt.Sprintf("ran out of %s on %s; raise sandbox.%s, if it is right to need more", resources[e.Limit], e.on, e.Limit)
}

func (v *run) quietly(argv []string, timeout config.Seconds) sandbox.Command {
	return sandbox.Command{Argv: argv, By: v.By, Timeout: timeout, Stdout: output.NewCapture(0), Stderr: output.NewCapture(0)}
}

var headVersion = version{name: "the head"}

func (v *run) compare(ctx context.Context, command Command) (*compared, error) {
	c := &compared{Checked: Checked{Command: command.Text}, argv: command.Argv}
	err := v.judge(ctx, command, c)
	if ended, isEnded := errors.AsType[exhausted](err); isEnded {
		v.gap("`%s` %v", c.Command, ended)
		return &compared{Checked: Checked{Command: c.Command, Base: c.Base, Head: c.Head, Status: CouldNotRun, Output: output.Gist(ended.Printed, 2000)}}, nil
	}
	return c, err
}

func (v *run) judge(ctx context.Context, command Command, c *compared) error {
	base, baseErr := v.runCheck(ctx, command, v.subject.baseVersion())
	if base.Observed == nil {
		return baseErr
	}
	head, err := v.runCheck(ctx, command, headVersion)
	if head.Observed == nil {
		return err
	}
	if c.Base, c.Head = base.run(), head.run(); !head.OK() { // one that passes may be the cure for a base that needs too much
		if err := cmp.Or(err, baseErr); err != nil {
			return err
		}
	}
	if len(head.Runners) == 1 && head.Structured {
		c.runner = head.Runners[0]
	}
	found := v.worsening(base, head)
	c.Old, c.Output = len(head.Failures)-len(found.failures), output.Gist(head.Printed, 2000)
	lasting, err := v.confirm(ctx, command, found, pair{base, head}, headVersion)
	if err != nil {
		return err
	}
	c.failures, c.how, c.Flaky = lasting.failures, lasting.how, lasting.flaky
	if err := v.tryOldTests(ctx, command, c, pair{base, head}); err != nil {
		return err
	}
	c.New = len(c.failures) + len(c.removed)
	v.conclude(c, base, head)
	v.noteUninstalled(head.Runners)
	if len(head.Hints) > 0 {
		v.warn("`%s`: %s", command.Text, strings.Join(head.Hints, " "))
	}
	return nil
}

func (v *run) conclude(c *compared, base, head side) {
	hides := cmp.Or(head.Hides(), base.Doubt)
	switch {
	case c.how != "" || c.New > 0:
		c.Status = NewlyFails
	case head.OK() && base.OK():
		c.Status, c.Output = Passes, ""
	case head.OK():
		c.Status, c.Output = NowPasses, ""
	case len(c.Flaky) > 0 && c.Old == 0 && (hides == "" || c.Flaky[0] == wholeCheck):
		c.Status, c.Output = Passes, ""
	case hides != "" || head.ExitCode != base.ExitCode && len(c.Flaky) == 0:
		c.Status = CouldNotRun
		v.gap("`%s` fails on both sides, in a way that would hide a new failure: %s", c.Command, cmp.Or(hides, "its exit codes differ"))
	case v.subject.unrewound != "":
		c.Status = CouldNotRun
		v.gap("`%s` fails on both sides, but %s changed, and the base could not have it as it was", c.Command, v.subject.unrewound)
	case head.mayHaveSkippedSteps(c.Command):
		c.Status = CouldNotRun
		v.gap("`%s` fails on both sides, so its later steps may not have run; give each step as a check of its own", c.Command)
	default:
		if c.Status = FailedBefore; !head.Structured {
			v.warn("`%s` fails on the base too; if it stops at its first failure, what comes after was not compared", c.Command)
		}
	}
}

var (
	preamble      = lazy.Compile(`^(\s*(cd|export|source|\.) [^&;|]*&&)+`)
	runsSteps     = lazy.Compile(`&&|(^|[\s;|(/])(make|just|task|rake|tox|nox)(\s|$)`)
	runsScript    = lazy.Compile(`\.sh\b|\b(npm|pnpm|yarn)\s`)
	followsRunner = lazy.Compile(`(\b(pytest|unittest|jest|vitest|mocha)|\S\s+(--)?test)\b.*&&`)
)

// mayHaveSkippedSteps reports whether the command, which failed, has steps that its failure may have kept from running.
func (s side) mayHaveSkippedSteps(command string) bool {
	command = strings.TrimSpace(preamble.ReplaceAllString(command, ""))
	if s.Structured {
		return followsRunner.MatchString(command)
	}
	return runsSteps.MatchString(command) || runsScript.MatchString(command) && s.TestsRun() == 0
}

// pair is a run on the base, and one that is held against it.
type pair struct{ base, other side }

// worsening is what a run has that the base's has not.
type worsening struct {
	failures []testrun.Failure
	how      string // it got worse as a whole, or ""
	flaky    []string
}

func (v *run) worsening(base, now side) (w worsening) {
	w.failures = testrun.NewFailures(base.Report, now.Report, v.subject.renamed())
	switch {
	case now.TimedOut && !base.TimedOut:
		w.how = "it no longer ends in time"
	case base.OK() && !now.OK():
		w.how = fmt.Sprintf("it now fails, with exit code %d", now.ExitCode)
	case now.Stopped && !base.Stopped && (base.OK() || base.Hides() == ""):
		w.how = "it now ends before all its tests have run"
	case now.OK() && now.Passed == 0 && base.Passed > 0:
		w.how = "it exits 0, but no test runs any more"
	}
	return w
}

// findings takes the head, since an id that names no test or line must not cover a later push's failure.
func (c *compared) findings(head string) (findings []Finding) {
	for i, f := range slices.Concat(c.failures, c.removed) {
		finding := Finding{Source: FromCheck, Severity: "error", Path: f.File, Line: f.Line, Message: f.Message, Check: c.Command, Removed: i >= len(c.failures)}
		if finding.ID = idOf(c.Command, fmt.Sprint(f.Key())); !f.Linted {
			finding.Test = f.Test
		}
		if finding.Removed {
			finding.Line = 0 // it is a line of the base's
		}
		findings = append(findings, finding)
	}
	if c.Status == NewlyFails && findings == nil {
		message := strings.TrimSpace(c.how + "\n" + text.Tail(c.Output, 800))
		return []Finding{{ID: idOf(c.Command, c.how, head), Source: FromCheck, Severity: "error", Message: message, Check: c.Command}}
	}
	return findings
}
