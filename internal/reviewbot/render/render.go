// Package render writes a review's report for people and for programs. In each
// format, what came from the change or from a model stays text.
package render

import (
	"cmp"
	"fmt"
	"strings"

	"understudy/internal/reviewbot"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Formats are the names that As takes.
var Formats = []string{"text", "markdown", "json", "sarif", "rdjson", "gitlab"}

// As writes a report in one of Formats. version is understudy's.
func As(format string, r *reviewbot.Report, version string) ([]byte, error) {
	var value any = r
	switch format {
	case "text":
		return []byte(plain(r)), nil
	case "markdown":
		return []byte(Markdown(r)), nil
	case "sarif":
		value = sarifOf(r, version)
	case "rdjson":
		value = rdjsonOf(r)
	case "gitlab":
		value = codeQualityOf(r)
	}
	data, err := output.Marshal(value)
	return append(data, '\n'), err
}

// Verdict holds nothing that a change or a model wrote.
func Verdict(r *reviewbot.Report) string {
	switch {
	case r.Status == reviewbot.Clean:
		return "no findings"
	case r.Status != reviewbot.HasFindings:
		return "the review could not be completed"
	case len(r.Findings) == 0:
		return text.Count(len(r.Unconfirmed), "unconfirmed suspicion")
	}
	return text.Count(len(r.Findings), "finding")
}

func outcome(c reviewbot.Checked) string {
	switch c.Status {
	case reviewbot.Passes:
		return "passes"
	case reviewbot.NowPasses:
		return "passes, and failed on the base"
	case reviewbot.FailedBefore:
		return fmt.Sprintf("has no new failure, and %d that the base has too", c.Old)
	case reviewbot.NewlyFails:
		if c.Old > 0 {
			return fmt.Sprintf("newly fails, beside %s of the base", text.Count(c.Old, "failure"))
		}
		return "newly fails"
	}
	return "could not run"
}

func place(f reviewbot.Finding) string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.Path, f.Line)
	}
	return cmp.Or(f.Path, f.Check)
}

// remarks returns what a reader must know of the gaps in a review.
func remarks(r *reviewbot.Report) (lines []string) {
	for _, g := range r.Gaps {
		lines = append(lines, fmt.Sprintf("not checked (%s): %s", g.ID, g.Message))
	}
	for _, g := range r.Accepted {
		lines = append(lines, fmt.Sprintf("accepted (%s): %s", g.ID, g.Message))
	}
	for _, c := range r.Checks {
		for i, tests := range [][]string{c.Changed, c.Gone, c.Flaky} {
			if len(tests) > 0 {
				lines = append(lines, []string{"changed behaviour", "no longer run", "flaky"}[i]+": "+text.Some(tests, 20))
			}
		}
	}
	for _, o := range r.Network {
		lines = append(lines, fmt.Sprintf("with the network: %s, on the files of the %s, could reach %s", o.Command, o.Code, strings.Join(o.Hosts, ", ")))
	}
	for _, u := range r.Unread {
		lines = append(lines, fmt.Sprintf("the model did not read %s: %s", u.Path, u.Reason))
	}
	if r.Dropped > 0 {
		lines = append(lines, "dropped, for naming no changed line: "+text.Count(r.Dropped, "suspicion"))
	}
	return append(lines, r.Warnings...)
}

// indented also keeps a CI runner from taking a line for one of its commands, which start with :: or ##[.
func indented(s string) string {
	return "  | " + strings.ReplaceAll(text.Printable(strings.TrimSpace(s)), "\n", "\n  | ") + "\n"
}

func plain(r *reviewbot.Report) string {
	var b strings.Builder
	for _, c := range r.Checks {
		if fmt.Fprintf(&b, "check: %s: %s\n", text.OneLine(c.Command), outcome(c)); c.Status == reviewbot.CouldNotRun {
			b.WriteString(indented(c.Output))
		}
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "\n%s: %s: %s\n", text.OneLine(f.Severity), text.OneLine(place(f)), text.OneLine(lead(f)))
		b.WriteString(indented(strings.TrimSpace(f.Quote + "\n" + f.Message)))
		if p := f.Proof; p != nil {
			fmt.Fprintf(&b, "  the test, %s:\n%s  on the head:\n%s", text.OneLine(p.Path), indented(p.Content), indented(p.Output))
		}
		if p := f.Proof; p != nil && p.ChangeID != "" {
			fmt.Fprintf(&b, "  the test is staged as %.8s\n", text.OneLine(p.ChangeID))
		}
	}
	for _, f := range r.Intended {
		fmt.Fprintf(&b, "\nintended: %s: it behaves differently, and %s\n%s", text.OneLine(place(f)), text.OneLine(f.Why), indented(evidence(f).Output))
	}
	for _, fix := range r.Fixes {
		fmt.Fprintf(&b, "\nfix: %s passes with this patch; `understudy commit %.8s` applies it\n%s", text.OneLine(fix.Check), text.OneLine(fix.ChangeID), indented(fix.Patch))
	}
	for _, line := range r.Lines() {
		fmt.Fprintf(&b, "\n%s", text.OneLine(line))
	}
	if n := len(r.Unconfirmed); n > 0 {
		fmt.Fprintf(&b, "\nnote: no test bore out %s of the model's; the JSON and Markdown reports list them", text.Count(n, "suspicion"))
	}
	for _, line := range remarks(r) {
		fmt.Fprintf(&b, "\nnote: %s", text.OneLine(line))
	}
	since := fmt.Sprintf("since %.8s", r.Base)
	if r.Base == reviewbot.ProjectBase {
		since = fmt.Sprintf("in %.8s", r.Head)
	}
	fmt.Fprintf(&b, "\n%s changed %s: %s.\n", text.Count(r.Files, "file"), text.OneLine(since), Verdict(r))
	return strings.ReplaceAll(strings.TrimLeft(b.String(), "\n"), "##[", "## [")
}

// lead says where a finding comes from.
func lead(f reviewbot.Finding) string {
	if f.Source == reviewbot.FromModel {
		return "reproduced by a new test (" + f.ID + ")"
	}
	return cmp.Or(f.Test, f.Check) + fate(f) + " (" + f.ID + ")"
}

func fate(f reviewbot.Finding) string {
	if f.Removed {
		return " was taken away or emptied, and would fail"
	}
	return " newly fails"
}

// evidence is empty for a finding that lacks it, as one from a file may.
func evidence(f reviewbot.Finding) *reviewbot.Proof { return cmp.Or(f.Proof, &reviewbot.Proof{}) }
