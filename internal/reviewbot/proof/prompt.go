package proof

import (
	"fmt"
	"strings"

	"understudy/internal/text"
)

// Suspicion is what a model thinks is wrong in one function, or between functions.
type Suspicion struct {
	Path     string
	Before   string // the code as the base has it
	Diff     string
	Problems []string
}

// Ask returns the request for a test.
func (p Plan) Ask(s Suspicion) string {
	return fmt.Sprintf("This code of %s works correctly:\n%s\n\nA change edits it so:\n%s\n\nA reviewer suspects the change: %s\n\n"+
		"Write one small test that passes on the correct code, and fails after the change. Choose an input for which the edited lines give another result, "+
		"and assert what the correct code gives. Call the project's code; do not copy it, and use no mocks. "+
		"Reply with only this file, with the dots filled in, and no comments:\n```%s\n%s\n%s```",
		s.Path, text.Fenced(s.Before), text.Fenced(s.Diff), strings.Join(s.Problems, " "), p.language, p.head, p.example)
}

// WrongOnBase returns the request to mend a test that does not pass on the base.
func WrongOnBase(printed string) string {
	return "The test is wrong, since it does not pass on the correct code:\n" + text.Fenced(printed) +
		"\nThe code is right, so mend the test: if a result differs, expect the one that the code gave. Reply with only the whole file."
}

// NoDifference is the request to sharpen a test that shows nothing.
const NoDifference = "The test does not tell the correct code from the changed code. Choose another input, " +
	"for which the edited lines give another result. Reply with only the whole file."

// IntentFormat is the schema of an Intent.
const IntentFormat = `{"type":"object","properties":{"quote":{"type":"string","maxLength":200},"intended":{"type":"boolean"}},` +
	`"required":["quote","intended"],"additionalProperties":false}`

// Intent is a model's answer to AskIntent.
type Intent struct {
	Quote    string
	Intended bool
}

// AskIntent returns the question whether a change means to do what a test shows. said is its author's words.
func AskIntent(said, diff, test, failure string) string {
	return fmt.Sprintf("A change edits some code:\n%s\n\nThis test passed before it:\n%s\n\nNow the test fails:\n%s\n\nThe change's author wrote:\n%s\n\n"+
		`Do the author's words announce a fix, a feature or other new behaviour of this code, which explains the new result? `+
		`Reply in JSON. Copy the words that announce it into "quote", and set "intended". If there are none, leave "quote" empty.`,
		text.Fenced(diff), text.Fenced(test), text.Fenced(failure), text.Fenced(said))
}

// leastQuote is the fewest bytes that can announce anything.
const leastQuote = 10

// IsBorneOut reports whether the answer is yes, and quotes the author.
func (i Intent) IsBorneOut(said string) bool {
	quote := text.Squeezed(i.Quote)
	return i.Intended && len(quote) >= leastQuote && strings.Contains(strings.ToLower(text.Squeezed(said)), strings.ToLower(quote))
}
