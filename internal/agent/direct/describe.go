package direct

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// These are in bytes. A small model reads slowly, and is led astray by much.
const (
	maxSetting   = 700
	maxStatement = 400
	maxMessage   = 500
	maxOther     = 160
)

// Describe words a failure for a model. It quotes the test, unless its file is among those shown.
func (f *Failure) Describe(sources []*Source, quotesTest bool) string {
	if f.Reason != "" {
		return "The check does not pass: " + f.Reason + "\n"
	}
	clues := f.clues(sources)
	first := clues[0]
	var b strings.Builder
	switch {
	case first.statement != nil && quotesTest && first.inWords() != "":
		fmt.Fprintf(&b, "This test is right, and must pass:\n%s\n", text.Fenced(first.code()+first.codeAfter()))
	case first.statement != nil && quotesTest:
		fmt.Fprintf(&b, "This test is right, and the code fails its last statement:\n%s\n", text.Fenced(first.code()))
	case first.inWords() != "":
	case first.statement != nil:
		fmt.Fprintf(&b, "This fails:\n%s\n", text.Fenced(text.Head(strings.TrimSpace(strings.Join(first.statement, "\n")), maxStatement)))
	default:
		fmt.Fprintf(&b, "%s fails:\n", cmp.Or(first.test, "The check"))
	}
	message := text.Head(first.message, maxMessage)
	if len(f.Tests) == 0 {
		message = text.Tail(first.message, maxMessage)
	}
	fmt.Fprintf(&b, "%s\n", cmp.Or(first.inWords(), text.Fenced(message)))
	if len(first.frames) > 0 && first.frames[0].line > 0 && quotesTest {
		b.WriteString(first.frames[0].describe())
	}
	for _, other := range clues[1:min(len(clues), 3)] {
		if other.message == first.message {
			continue
		}
		fmt.Fprintf(&b, "%s fails too: %s\n", other.test, text.Shorten(text.OneLine(other.message), maxOther))
	}
	return b.String()
}

// These match an assertion of equality, and how pytest and unittest report one that failed. The groups are the two sides.
var (
	asserted = lazy.Compile(`^(?:assert (.+?) (?:==|is) (.+?)(?:, *f?["'].*)?|self\.assertEqual\((.+\)), (.+)\))$`)
	reported = lazy.Compile(`(?m)^(?:AssertionError: )?(?:assert (.+?) (?:==|is) (.+)|(?:\w+ differ: )?(.+) != (.+))$`)
)

// inWords says what a call gave and what it should have, or nothing if it cannot tell.
// A small model takes a runner's "assert 3 == 4" for a mistake in the test.
func (c clue) inWords() string {
	statement := asserted.FindStringSubmatch(text.Squeezed(strings.Join(c.statement, " ")))
	values := reported.FindStringSubmatch(c.message)
	if statement == nil || values == nil {
		return ""
	}
	call, got, want := statement[1]+statement[3], values[1]+values[3], values[2]+values[4]
	if !strings.HasSuffix(call, ")") || len(call) > maxStatement || strings.Contains(got+want, "...") {
		return ""
	}
	return fmt.Sprintf("`%s` returns `%s`, but must return `%s`.", call, text.Shorten(got, maxOther), text.Shorten(want, maxOther))
}

// code leaves out the middle of a long test.
func (c clue) code() string {
	setting := c.setting
	for len(setting) > 2 && len(strings.Join(setting, "\n")) > maxSetting {
		setting = slices.Concat(setting[:1], []string{"    ..."}, setting[3:])
	}
	return strings.TrimLeft(strings.Join(setting, "\n")+"\n"+text.Head(strings.Join(c.statement, "\n"), maxStatement), "\n")
}

// codeAfter returns the rest of a short test. It shows what else the code must do.
func (c clue) codeAfter() string {
	rest := strings.TrimRight("\n"+strings.Join(c.rest, "\n"), " \t\n")
	if len(c.code())+len(rest) > maxSetting {
		return ""
	}
	return rest
}
