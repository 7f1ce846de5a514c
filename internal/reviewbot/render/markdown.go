package render

import (
	"fmt"
	"strings"

	"understudy/internal/reviewbot"
	"understudy/internal/text"
)

// Marker starts a comment, so that the next review can find it.
const Marker = "<!-- understudy review -->"

// maxCommentBytes is below GitHub's limit of 65,536 characters.
const maxCommentBytes = 60_000

// code puts text in a span. GitHub makes no mention, link, image or HTML of anything there, which no escaping ensures elsewhere.
func code(s string) string {
	s = text.Shorten(text.OneLine(text.Squeezed(s)), 1000)
	fence, _, _ := strings.Cut(text.Fenced(s), "\n")
	if !strings.Contains(s, "`") && s != "" {
		return "`" + s + "`"
	}
	return fence + " " + s + " " + fence
}

// block must stand at the top level, where nothing but its fence can end it.
func block(language, s string) string {
	fence, rest, _ := strings.Cut(text.Fenced(text.Printable(s)), "\n")
	return fence + language + "\n" + rest
}

// Markdown returns a comment for a pull request. The report may have been read from a file that nobody trusts.
func Markdown(r *reviewbot.Report) string {
	parts := []string{Marker, "### understudy: " + Verdict(r)}
	if r.Base != "" {
		parts = append(parts, fmt.Sprintf("%s changed between %s and %s.", text.Count(r.Files, "file"), code(text.Head(r.Base, 8)), code(text.Head(r.Head, 8))))
	}
	for _, c := range r.Checks {
		if parts = append(parts, fmt.Sprintf("The check %s %s.", code(c.Command), outcome(c))); c.Status == reviewbot.CouldNotRun {
			parts = append(parts, block("text", c.Output))
		}
	}
	for _, f := range r.Findings {
		parts = append(parts, "#### At "+code(place(f))+"\n\n"+Finding(f))
	}
	for _, fix := range r.Fixes {
		parts = append(parts, fmt.Sprintf("#### A patch with which %s passes\n\n%s", code(fix.Check), block("diff", fix.Patch)))
	}
	for _, line := range remarks(r) {
		parts = append(parts, "Note: "+code(line))
	}
	for _, f := range r.Intended {
		parts = append(parts, "At "+code(place(f))+" the code behaves differently, which is intended: "+code(f.Why)+"\n\n"+block("text", evidence(f).Output))
	}
	if lines := r.Lines(); len(lines) > 0 {
		parts = append(parts, folded(text.Count(len(r.Unproven), "changed place")+" that the checks do not test", lines))
	}
	var suspicions []string
	for _, f := range r.Unconfirmed {
		suspicions = append(suspicions, fmt.Sprintf("%s: %s (%s)", place(f), f.Message, f.Why))
	}
	if len(suspicions) > 0 {
		parts = append(parts, folded(text.Count(len(suspicions), "suspicion")+" of the model, which no test bore out", suspicions))
	}
	var b strings.Builder
	leftOut := 0
	for _, part := range parts {
		if b.Len()+len(part) > maxCommentBytes {
			leftOut++
		} else {
			b.WriteString(part + "\n\n")
		}
	}
	if leftOut > 0 {
		fmt.Fprintf(&b, "Too long for a comment, and only in the JSON report: %s.\n", text.Count(leftOut, "more item"))
	}
	return strings.TrimSpace(b.String()) + "\n"
}

// maxFolded is the most lines of one fold.
const maxFolded = 40

// folded hides lines until the reader asks. The title is understudy's own.
func folded(title string, lines []string) string {
	var b strings.Builder
	for _, line := range lines[:min(len(lines), maxFolded)] {
		b.WriteString(code(line) + "\n\n")
	}
	if len(lines) > maxFolded {
		fmt.Fprintf(&b, "The JSON report has %d more.\n\n", len(lines)-maxFolded)
	}
	return "<details><summary>" + title + "</summary>\n\n" + b.String() + "</details>"
}

// Suggestion returns a comment that offers other lines, as one of some edits. With canApply, GitHub gives it a button.
func Suggestion(check string, old, now []string, edits int, canApply bool) string {
	lead := "With this edit, " + code(check) + " passes.\n\n"
	if edits > 1 {
		lead = fmt.Sprintf("This is one of %d edits with which %s passes. The summary has them all.\n\n", edits, code(check))
	}
	switch lines := strings.Join(now, "\n"); {
	case canApply && len(now) == 0:
		return lead + "```suggestion\n```"
	case canApply && text.Printable(lines) == lines && strings.TrimSpace(now[len(now)-1]) != "":
		return lead + block("suggestion", lines)
	}
	var patch strings.Builder
	for _, line := range old {
		patch.WriteString("-" + line + "\n")
	}
	for _, line := range now {
		patch.WriteString("+" + line + "\n")
	}
	return lead + block("diff", patch.String())
}

// Finding returns one in Markdown, without its place.
func Finding(f reviewbot.Finding) string {
	if f.Source == reviewbot.FromModel {
		p := evidence(f)
		return fmt.Sprintf("%s. The test %s shows it: it passes on the base, and fails here (%s).\n\n%s\n\n%s",
			code(f.Message), code(p.Path), code(f.ID), block("text", p.Content), block("text", p.Output))
	}
	subject := "The check " + code(f.Check)
	if f.Test != "" {
		subject = "The test " + code(f.Test)
	}
	return subject + fate(f) + " (" + code(f.ID) + ").\n\n" + block("text", f.Message)
}
