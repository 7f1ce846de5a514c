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

// Example returns a request, and a good reply to it. A small model keeps to the form only once it has seen one.
func (p Plan) Example() (request, reply string) {
	request = fmt.Sprintf("You test changes to %s code. For each, write a script that calls the project's existing code with %d different inputs, "+
		"which reach the edited lines, and prints each result. Print plain values, such as strings and lists. "+
		"Write one statement to a line, and no function, class, loop, import or comment. Reply with only the code block.\n\n"+
		"A change edits the function shorten, of a text and a limit, so that it also cuts a text of just that length.", p.language.name, MaxCases-1)
	var script string
	for _, arguments := range []string{`"abc", 3`, `"abcd", 3`, `"", 0`, `"a b", 2`} {
		script += fmt.Sprintf(p.language.print, "shorten("+arguments+")") + "\n"
	}
	return request, text.Fenced(script)
}

// Ask returns the request for a script, which CasesIn reads. It follows Example.
func (p Plan) Ask(s Suspicion) string {
	return fmt.Sprintf("Now another project. Its %s has this code:\n%s\n\n%s\n\nA change edits the code so:\n%s\n\nA reviewer suspects the change: %s\n\n"+
		"This is already loaded:\n%s\n\nWrite the lines that call the project's code, and print the results.",
		s.Path, text.Fenced(s.Before), p.usage, text.Fenced(s.Diff), strings.Join(s.Problems, " "), text.Fenced(p.head))
}

// AskAgain takes a line on each case so far.
func AskAgain(outcomes []string) string {
	return "Nothing that it prints shows a difference:\n" + text.Fenced(strings.Join(outcomes, "\n")) +
		"\nWrite another script, with other inputs that reach the edited lines. Call only what it can reach. Reply with only one code block."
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
