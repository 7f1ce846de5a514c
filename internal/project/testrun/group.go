package testrun

import (
	"fmt"
	"slices"
	"strings"

	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// Group is the failures that seem to have one cause: a like message, from the same source file.
type Group struct {
	Signature string   `json:"signature"`
	Count     int      `json:"count"`
	Sample    string   `json:"sample_message"`
	Tests     []string `json:"tests"` // the first few
	Sources   []string `json:"likely_source_files"`

	First Failure `json:"-"`
}

const maxGroupTests = 10

var particulars = []struct {
	form *lazy.Regexp
	mark string
}{
	{lazy.Compile(`\b(0x[0-9a-fA-F]+|[0-9a-f]{12,})\b`), "<hex>"},
	{lazy.Compile("\"[^\"]*\"|\\B'[^']*'|`[^`]*`"), "<str>"},
	{lazy.Compile(`[\w.~-]*(/[\w.@-]+){2,}|[\w.-]*/[\w-]+\.\w+`), "<path>"},
	{lazy.Compile(`-?\b\d+(\.\d+)?`), "<n>"},
}

// Signature is the first line of the message, less what differs between two cases of one fault.
func (f Failure) Signature() string {
	line, _, _ := strings.Cut(f.Message, "\n")
	for _, p := range particulars {
		line = p.form.ReplaceAllString(line, p.mark)
	}
	return text.Shorten(line, 200)
}

// Groups returns the largest group first. The failures must have been located.
func Groups(failures []Failure) []Group {
	groups, at := []Group{}, map[string]int{}
	for _, f := range failures {
		signature := f.Signature()
		key := fmt.Sprint(signature, f.Sources[:min(len(f.Sources), 1)])
		if _, known := at[key]; !known {
			at[key], groups = len(groups), append(groups, Group{Signature: signature, Sample: f.Message, Sources: f.Sources, First: f})
		}
		g := &groups[at[key]]
		if g.Count++; len(g.Tests) < maxGroupTests && !slices.Contains(g.Tests, f.Test) {
			g.Tests = append(g.Tests, f.Test)
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return b.Count - a.Count })
	return groups
}

// Describe words a group for a model, with at most so many bytes of its message.
func (g Group) Describe(messageBytes int) string {
	var b strings.Builder
	if b.WriteString("FAILED " + g.First.Test); g.Count > 1 {
		fmt.Fprintf(&b, " (and %d alike)", g.Count-1)
	}
	fmt.Fprintf(&b, ": %s\n", text.Shorten(g.Sample, messageBytes))
	for _, frame := range g.First.Frames[:min(len(g.First.Frames), 3)] {
		fmt.Fprintf(&b, "  at %s:%d\n", frame.File, frame.Line)
	}
	return b.String()
}

func brief(r Report, printed string, limit int) string {
	if len(printed) <= limit || r.Failed == 0 || r.TestsFailed() < r.Failed { // a compiler's own words are the clearest
		return output.Gist(printed, limit)
	}
	return describe(Groups(r.Failures), limit)
}

func describe(groups []Group, limit int) string {
	brief := ""
	for i, g := range groups {
		one := g.Describe(max(limit/(2*min(len(groups), 4)), 80))
		if len(brief)+len(one) > limit && i > 0 {
			return brief + fmt.Sprintf("… and %s", text.Count(len(groups)-i, "other cause"))
		}
		brief += one
	}
	return text.Shorten(strings.TrimSpace(brief), limit)
}
