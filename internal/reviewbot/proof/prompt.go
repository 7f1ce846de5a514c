package proof

import (
	"encoding/json"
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

// Example returns a request, and a good reply to it. A small model keeps to the form only once it has seen one.
func (p Plan) Example() (request, reply string) {
	request = fmt.Sprintf("You test changes to %s code. For each, give different calls of the project's existing code, whose inputs reach the edited lines. "+
		"Each call is one expression with literal arguments, and gives a plain value, such as a string or a list. Statements that it needs may come before it. "+
		"Give no expected result. Reply in JSON.\n\n"+
		"A change edits the function shorten, of a text and a limit, so that it also cuts a text of just that length.", p.language.name)
	calls, _ := json.Marshal(casesReply{[]string{`shorten("abc", 3)`, `shorten("", 0)`, p.language.example}}) // they are strings
	return request, string(calls)
}

// Ask returns the request for a reply that CasesIn reads. It follows Example.
func (p Plan) Ask(s Suspicion) string {
	return fmt.Sprintf("Now another project. %s\n\nThis is already loaded:\n%s\n\n%s has this code:\n%s\n\nA change edits it so:\n%s\n\nA reviewer suspects the change: %s\n\n"+
		"Give five %s calls for which the edited lines may give another result.",
		p.usage, text.Fenced(p.head), s.Path, text.Fenced(s.Before), text.Fenced(s.Diff), strings.Join(s.Problems, " "), p.language.name)
}

// AskAgain takes a line on each case so far.
func AskAgain(outcomes []string) string {
	return "None of those shows a difference:\n" + text.Fenced(strings.Join(outcomes, "\n")) +
		"\nGive other calls, whose inputs reach the edited lines. Call only what is loaded."
}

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
