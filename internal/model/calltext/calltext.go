// Package calltext finds the tool calls that a model wrote as text, in the forms that models are trained on.
// A server leaves them so when it has no parser for the form, or takes them for thinking.
package calltext

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// Call is one that was written as text.
type Call struct {
	Name      string
	Arguments json.RawMessage

	start, end int
}

// Find returns the calls whose names are wanted, in order. One that is quoted in another's arguments is no call.
func Find(text string, wanted func(name string) bool) (calls []Call) {
	found := findJSON(text, wanted)
	for _, form := range taggedForms {
		found = append(found, form.find(text)...)
	}
	for _, head := range heads {
		found = append(found, findHeaded(text, head)...)
	}
	slices.SortStableFunc(found, func(a, b Call) int { return cmp.Compare(a.start, b.start) })
	free := 0
	for _, call := range found {
		if call.start < free {
			continue
		}
		free = call.end
		if wanted(call.Name) {
			calls = append(calls, call)
		}
	}
	return calls
}

var attempt = lazy.Compile(`<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|<\|tool_call_begin\|>|<｜tool▁call▁begin｜>|` +
	"^\\s*(```\\w*\\s*)?" + `\{\s*"(name|tool)"\s*:\s*"[^"]*"\s*,\s*"(arguments|parameters)"`)

// Attempted reports whether text was meant as a call, though that may not be readable.
func Attempted(text string) bool { return attempt.MatchString(text) }

// wrapping matches, at the end of a text, the marks that models put around and between their calls.
var wrapping = lazy.Compile(`(?:[\s\[\],]|` + "```\\w*" + `|\[TOOL_CALLS\]|</?(?:\w+:)?tool_call>|<\|\w+\|>|<｜[\w▁]+｜>)*$`)

// maxWrapping is how far back from a call its marks are looked for.
const maxWrapping = 256

// CutLast parts a text from the calls that end it, if any do. A call that more words follow was only considered.
func CutLast(text string) (before, calls string) {
	all := Find(text, func(name string) bool { return name != "" })
	end := len(text)
	cut := end
	for _, call := range slices.Backward(all) {
		if wrappingBefore(text, end) > call.end {
			break
		}
		end = call.start
		cut = wrappingBefore(text, end)
	}
	if !Attempted(text[cut:]) {
		return text, ""
	}
	return strings.TrimSpace(text[:cut]), strings.TrimSpace(text[cut:])
}

// wrappingBefore returns where the marks begin that stand before a place in a text.
func wrappingBefore(text string, at int) int {
	return at - len(wrapping.FindString(text[max(at-maxWrapping, 0):at]))
}
