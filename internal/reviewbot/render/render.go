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
var Formats = []string{"text", "markdown", "json", "sarif", "rdjson"}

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
	}
	data, err := output.Marshal(value)
	return append(data, '\n'), err
}

func verdict(r *reviewbot.Report) string {
	switch r.Status {
	case reviewbot.Clean:
		return "no findings"
	case reviewbot.HasFindings:
		return text.Count(len(r.Findings), "finding")
	}
	return "the review could not be completed"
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
	for _, u := range r.Unread {
		lines = append(lines, fmt.Sprintf("the model did not read %s: %s", u.Path, u.Reason))
	}
	if r.Dropped > 0 {
		lines = append(lines, "dropped, for quoting no changed line: "+text.Count(r.Dropped, "finding"))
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
	}
	for _, fix := range r.Fixes {
		fmt.Fprintf(&b, "\nfix: %s passes with this patch; `understudy commit %.8s` applies it\n%s", text.OneLine(fix.Check), text.OneLine(fix.ChangeID), indented(fix.Patch))
	}
	for _, line := range remarks(r) {
		fmt.Fprintf(&b, "\nnote: %s", text.OneLine(line))
	}
	since := fmt.Sprintf("since %.8s", r.Base)
	if r.Base == reviewbot.ProjectBase {
		since = fmt.Sprintf("in %.8s", r.Head)
	}
	fmt.Fprintf(&b, "\n%s changed %s: %s.\n", text.Count(r.Files, "file"), text.OneLine(since), verdict(r))
	return strings.ReplaceAll(strings.TrimLeft(b.String(), "\n"), "##[", "## [")
}

// lead says where a finding comes from.
func lead(f reviewbot.Finding) string {
	if f.Source == reviewbot.FromModel {
		return "the model's opinion, unverified"
	}
	return cmp.Or(f.Test, f.Check) + fate(f) + " (" + f.ID + ")"
}

func fate(f reviewbot.Finding) string {
	if f.Removed {
		return " was taken away or emptied, and would fail"
	}
	return " newly fails"
}
