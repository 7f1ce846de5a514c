// Package toolcall makes sense of the calls that small models get nearly right:
// written as text, under a name that is close, or with arguments of the wrong type.
package toolcall

import (
	"understudy/internal/model"
	"understudy/internal/model/calltext"
	"understudy/internal/text/schema"
)

// Adopt makes the calls that a message has only as text its own.
func Adopt(m *model.Message, tools []model.Tool) {
	if len(m.Calls) == 0 {
		if m.Calls = Parse(m.Content, tools); len(m.Calls) > 0 {
			m.Content = ""
		}
	}
}

// Parse finds the calls of tools in a reply's text. It passes over whatever names no tool.
func Parse(content string, tools []model.Tool) (calls []model.Call) {
	isTool := func(name string) bool {
		_, found := find(name, tools)
		return found
	}
	for _, written := range calltext.Find(content, isTool) {
		tool, _ := find(written.Name, tools)
		calls = append(calls, model.Call{Name: tool.Name, Arguments: schema.Unquote(written.Arguments, tool.Input)})
	}
	return calls
}

// Attempted reports whether text in which Parse found nothing was meant as a call.
func Attempted(content string) bool { return calltext.Attempted(content) }
