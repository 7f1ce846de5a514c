package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/output"
	"understudy/internal/sandbox"
	"understudy/internal/testrun"
	"understudy/internal/text"
)

// side is one run of a check, and what it printed.
type side struct {
	Run
	report  testrun.Report
	printed string
	hints   []string
}

func (s side) passed() bool { return s.ExitCode == 0 && !s.TimedOut }

// tellsNothing reports a failure that would hide a new one.
func (s side) tellsNothing() bool {
	return s.TimedOut || !slices.ContainsFunc(s.report.Failures, func(f testrun.Failure) bool { return !f.NotRun })
}

// compared is a check with its new failures.
type compared struct {
	Checked
	argv     []string
	failures []testrun.Failure
}

func (v *run) runCheck(ctx context.Context, command Command, onBase bool) (s side, err error) {
	session, err := v.Sandbox.Open(ctx, v.scope, "")
	if err != nil {
		return s, err
	}
	defer session.End()
	if onBase {
		if err := v.subject.rewind(ctx, session); err != nil {
			return s, err
		}
	}
	both := output.NewCapture(testrun.MaxOutput)
	ran, err := session.Exec(ctx, sandbox.Command{
		Argv: command.Argv, Person: true, Timeout: cmp.Or(v.Timeout, v.Config.Limits.RunCommandTimeout), Stdout: both, Stderr: both, Env: []string{"CI=1", "NO_COLOR=1"},
	})
	if err != nil {
		return s, fmt.Errorf("`%s`: %w", command.Text, sandbox.Cause(ctx, err))
	}
	s = side{Run: Run{ran.ExitCode, ran.TimedOut, ran.DurationMs}, hints: ran.Hints}
	if s.printed, _ = both.Close(); s.passed() {
		return s, nil
	}
	if both.Cut() {
		v.warn("`%s` printed more than %d MiB, and the middle of that was not read", command.Text, testrun.MaxOutput>>20)
	}
	if s.report = testrun.FromText(s.printed); s.report.Locate(ctx, session) != nil { // a limit may have ended the container
		s.report.Relativize(session.Dir)
	}
	s.printed = strings.ReplaceAll(s.printed, session.Dir+"/", "")
	return s, nil
}

func (v *run) compare(ctx context.Context, command Command) (*compared, error) {
	v.tell("on the base: %s", command.Text)
	base, err := v.runCheck(ctx, command, true)
	if err != nil {
		return nil, err
	}
	for i, f := range base.report.Failures {
		if at := slices.IndexFunc(v.subject.files, func(d *gitdiff.File) bool { return d.IsRename && d.OldName == f.File }); at >= 0 {
			base.report.Failures[i].File = v.subject.files[at].NewName
		}
	}
	v.tell("on the head: %s", command.Text)
	head, err := v.runCheck(ctx, command, false)
	if err != nil {
		return nil, err
	}
	c := &compared{Checked: Checked{Command: command.Text, Base: base.Run, Head: head.Run}, argv: command.Argv, failures: newFailures(base.report.Failures, head.report.Failures)}
	c.New, c.Old, c.Output = len(c.failures), len(head.report.Failures)-len(c.failures), output.Gist(head.printed, 2000)
	switch {
	case head.passed() && base.passed():
		c.Status, c.Output = Passes, ""
	case head.passed():
		c.Status, c.Output = NowPasses, ""
	case base.passed() || c.New > 0 || head.TimedOut && !base.TimedOut:
		c.Status = NewlyFails
	case head.tellsNothing():
		c.Status = CouldNotRun
		v.warn("`%s` fails on both sides, and names no test or line by which to compare them", command.Text)
	default:
		c.Status = FailedBefore
	}
	if len(head.hints) > 0 {
		v.warn("`%s`: %s", command.Text, strings.Join(head.hints, " "))
	}
	return c, nil
}

// newFailures knows a test by its name, and a complaint by its file and its words, since lines move.
func newFailures(base, head []testrun.Failure) (added []testrun.Failure) {
	key := func(f testrun.Failure) string {
		if f.Linted {
			return f.File + "\x00" + f.Message
		}
		return cmp.Or(f.Suite, f.File) + "\x00" + f.Test
	}
	known := map[string]int{}
	for _, f := range base {
		known[key(f)]++
	}
	for _, f := range head {
		if known[key(f)]--; known[key(f)] < 0 {
			added = append(added, f)
		}
	}
	return added
}

func (c *compared) findings() (findings []Finding) {
	for _, f := range c.failures {
		finding := Finding{Source: FromCheck, Severity: "error", Path: f.File, Line: f.Line, Message: f.Message, Check: c.Command}
		if !f.Linted {
			finding.Test = f.Test
		}
		findings = append(findings, finding)
	}
	if c.Status == NewlyFails && findings == nil {
		message := fmt.Sprintf("it now fails, with exit code %d", c.Head.ExitCode)
		if c.Head.TimedOut {
			message = "it no longer ends in time"
		}
		return []Finding{{Source: FromCheck, Severity: "error", Message: strings.TrimSpace(message + "\n" + text.Tail(c.Output, 800)), Check: c.Command}}
	}
	return findings
}
