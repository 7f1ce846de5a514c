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
	parts := []string{Marker, "### understudy: " + verdict(r), fmt.Sprintf("%s changed between %s and %s.", text.Count(r.Files, "file"), code(text.Head(r.Base, 8)), code(text.Head(r.Head, 8)))}
	for _, c := range r.Checks {
		if parts = append(parts, fmt.Sprintf("The check %s %s.", code(c.Command), outcome(c))); c.Status == reviewbot.CouldNotRun {
			parts = append(parts, block("text", c.Output))
		}
	}
	for _, f := range r.Findings {
		parts = append(parts, "#### At "+code(place(f))+"\n\n"+findingBody(f))
	}
	for _, fix := range r.Fixes {
		parts = append(parts, fmt.Sprintf("#### A patch with which %s passes\n\n%s", code(fix.Check), block("diff", fix.Patch)))
	}
	var notes []string
	for _, line := range remarks(r) {
		notes = append(notes, "Note: "+code(line))
	}
	var b strings.Builder
	leftOut := 0
	for _, part := range append(parts, notes...) {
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

func findingBody(f reviewbot.Finding) string {
	if f.Source == reviewbot.FromModel {
		return "The model's opinion, unverified: " + code(f.Message) + "\n\n" + block("diff", f.Quote)
	}
	subject := "The check " + code(f.Check)
	if f.Test != "" {
		subject = "The test " + code(f.Test)
	}
	return subject + fate(f) + " (" + code(f.ID) + ").\n\n" + block("text", f.Message)
}
