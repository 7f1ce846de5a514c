package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/sys/fault"
	"understudy/internal/text"
	"understudy/internal/text/advice"
)

// Consent is how a client's commit gets the person's yes, in the write mode ask. The zero value cannot ask.
type Consent struct {
	CanAsk bool
	Given  *Approval // what they have said yes to, if they were asked
}

// Approval is what a Question is about. A front end must hand back the very one.
type Approval struct {
	Writes  string
	SawPass bool
}

// Question is the error of a commit that waits for the person's yes. Nothing has been done.
type Question struct {
	Text    string // three lines, as some clients show no more, and each has what matters most at its start
	Details string // one line
	Approval
}

func (*Question) Error() string { return "nothing was written: the person is yet to be asked" }

// consentTo returns the request, held to what the person has approved, or else fails with a *Question.
func (c *Call) consentTo(ctx context.Context, req change.CommitRequest) (change.CommitRequest, error) {
	if given := c.consent.Given; given != nil {
		req.Approved, req.SawPass = given.Writes, given.SawPass
		return req, nil
	}
	p, err := c.changes.Preview(ctx, c.Scope, req)
	if err != nil {
		return req, err
	}
	if req.Approved = p.Writes; len(p.Files) == 0 {
		return req, nil
	}
	if !c.consent.CanAsk {
		const refusal = "nothing was written: write_mode is \"ask\", and this client cannot ask the person (it offers no MCP elicitation). " +
			"They can write the change with `understudy commit %s`, or on the page that `understudy ui` opens"
		return req, fault.Denied.Errorf(refusal+"%s", p.Change.ID, prefixed(": ", c.Link(p.Change)))
	}
	details := fmt.Sprintf("To read it first: understudy diff %s%s. The agent says: %q", p.Change.ID, prefixed(", or ", c.Link(p.Change)), text.Shorten(req.Summary, 200))
	return req, &Question{questionOn(p, req), details, Approval{p.Writes, p.Verdict != nil && p.Verdict.OK}}
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

const maxAskedFiles = 30

func questionOn(p *change.Preview, req change.CommitRequest) string {
	root := p.Files.PatchRoot()
	var alarms, flagged, others []string
	if p.Change.Unfinished != "" {
		alarms = append(alarms, "UNFINISHED. ")
	}
	for _, op := range p.Files {
		name, _ := filepath.Rel(root, op.Abs()) // both are absolute
		file := fmt.Sprintf("%s %q", op.Kind(), name)
		plain := file
		if slices.Contains(p.Overwrites, op.Abs()) {
			file, alarms = file+" (OVERWRITES YOUR EDIT)", append(alarms, "OVERWRITES YOUR EDITS. ")
		}
		if op.Protected != "" {
			file, alarms = file+" (PROTECTED)", append(alarms, "PROTECTED FILES. ")
		}
		if file == plain {
			others = append(others, file)
		} else {
			flagged = append(flagged, file)
		}
	}
	slices.Sort(alarms)
	return strings.Join([]string{
		fmt.Sprintf("%sWrite %s to %s?", strings.Join(slices.Compact(alarms), ""), p.Of(len(p.Files)), text.OneLine(root)),
		text.OneLine(verdictLine(p, req)),
		text.Some(append(flagged, others...), max(maxAskedFiles, len(flagged))),
	}, "\n")
}

// verdictLine gives each command whole, since its end may be `|| true`.
func verdictLine(p *change.Preview, req change.CommitRequest) string {
	var all, failed, stale []string
	for _, v := range p.Verdicts {
		command := "`" + text.JoinCommand(v.Argv) + "`"
		if all = append(all, command); v.Failed() {
			failed = append(failed, command)
		} else if v.Stale {
			stale = append(stale, command)
		}
	}
	switch {
	case all == nil:
		return "Unchecked: no check has run on it."
	case p.Rechecks && req.AllowFailed:
		return "Written EVEN IF IT FAILS its checks, which run first: " + strings.Join(all, ", ")
	case p.Rechecks:
		return "Written only if it passes its checks, which run first: " + strings.Join(all, ", ")
	case failed != nil:
		return "FAILED: " + strings.Join(failed, ", ")
	case stale != nil:
		return "STALE, since " + p.Verdict.StaleBecause + ": " + strings.Join(stale, ", ")
	}
	return "Passed: " + strings.Join(all, ", ")
}

var errUndoUnasked = fault.Denied.Errorf(`nothing was written: write_mode is "ask", in which only a commit that the person approves changes the project`).Then(advice.StageUndo)
