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
	Text string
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
	return req, &Question{c.question(p, req), Approval{p.Writes, p.Verdict != nil && p.Verdict.OK}}
}

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

const maxAskedFiles = 30

// question puts understudy's own words first, and keeps each name and each of a model's words to one line.
func (c *Call) question(p *change.Preview, req change.CommitRequest) string {
	root := p.Files.PatchRoot()
	lines := []string{fmt.Sprintf("Write %s to %s?", p.Of(len(p.Files)), text.OneLine(root))}
	lines = append(lines, verdictLines(p, req)...)
	remarks := func(op change.Op) (said string) {
		if slices.Contains(p.Overwrites, op.Abs()) {
			said = " OVERWRITES YOUR EDIT"
		}
		return said + prefixed(" PROTECTED: ", op.Protected)
	}
	files := slices.Clone(p.Files)
	slices.SortStableFunc(files, func(a, b change.Op) int { return min(len(remarks(b)), 1) - min(len(remarks(a)), 1) })
	lines = append(lines, "")
	for i, op := range files {
		if i >= maxAskedFiles && remarks(op) == "" {
			lines = append(lines, "and "+text.Count(len(files)-i, "more file"))
			break
		}
		name, _ := filepath.Rel(root, op.Abs()) // both are absolute
		lines = append(lines, fmt.Sprintf("%s %q%s", op.Kind(), name, text.OneLine(remarks(op))))
	}
	lines = append(lines, "", fmt.Sprintf("The agent says: %q", text.Shorten(req.Summary, 200)))
	return strings.Join(append(lines, "To read it first: understudy diff "+p.Change.ID+prefixed(", or ", c.Link(p.Change))), "\n")
}

func verdictLines(p *change.Preview, req change.CommitRequest) (lines []string) {
	if p.Change.Unfinished != "" {
		lines = append(lines, "UNFINISHED: the run that made it was cut short.")
	}
	for _, v := range p.Verdicts {
		command := text.OneLine(text.JoinCommand(v.Argv)) // whole, since its end may be `|| true`
		switch {
		case p.Rechecks && req.AllowFailed:
			lines = append(lines, "Will be checked first, and written EVEN IF THAT FAILS: "+command)
		case p.Rechecks:
			lines = append(lines, "Will be checked first, and written only if that passes: "+command)
		case v.Failed():
			lines = append(lines, "FAILED its check: "+command)
		case v.Stale:
			lines = append(lines, "Check is stale, since "+text.OneLine(v.StaleBecause)+": "+command)
		default:
			lines = append(lines, "Check passed: "+command)
		}
	}
	if len(p.Verdicts) == 0 {
		lines = append(lines, "Unchecked: no check has run on it.")
	}
	return lines
}

var errUndoUnasked = fault.Denied.Errorf(`nothing was written: write_mode is "ask", in which only a commit that the person approves changes the project`).Then(advice.StageUndo)
