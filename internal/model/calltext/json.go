package calltext

import (
	"cmp"
	"encoding/json"
	"strings"

	"understudy/internal/text/lazy"
)

// maxMisses bounds the places at which JSON is tried in vain, each of which may read to the end.
const maxMisses = 64

var jsonStart = lazy.Compile(`\{\s*"`)

// findJSON reads the calls that are one JSON object, with the name inside.
func findJSON(text string, wanted func(name string) bool) (calls []Call) {
	for at, misses := 0, 0; misses < maxMisses; {
		next := jsonStart.FindStringIndex(text[at:])
		if next == nil {
			break
		}
		start := at + next[0]
		var w written
		end, ok := decodeAt(text, start, &w)
		if !ok || w.arguments() == nil || !wanted(w.name()) {
			at = start + 1 // a call may be wrapped, as under "function" or "tool_calls"
			misses++
			continue
		}
		calls = append(calls, Call{w.name(), w.arguments(), start, end})
		at = end
	}
	return calls
}

// written is a call as JSON, under any of the keys that models use.
type written struct {
	Name, Tool, Action          string
	ToolName                    string `json:"tool_name"`
	Arguments, Parameters, Args json.RawMessage
	Input                       json.RawMessage
	ActionInput                 json.RawMessage `json:"action_input"`
}

func (w written) name() string { return cmp.Or(w.Name, w.Tool, w.ToolName, w.Action) }

func (w written) arguments() json.RawMessage {
	for _, arguments := range []json.RawMessage{w.Arguments, w.Parameters, w.Args, w.Input, w.ActionInput} {
		if arguments != nil {
			return arguments
		}
	}
	return nil
}

// heads give a tool's name, and end with the brace that opens its arguments.
var heads = []*lazy.Regexp{
	lazy.Compile(`\[TOOL_CALLS\]\s*([\w.-]+)\s*(?:\[CALL_ID\]\w*)?(?:\[ARGS\])?\s*\{`),               // Mistral
	lazy.Compile(`<\|tool_call_begin\|>\s*([\w.-]+)(?::\d+)?\s*<\|tool_call_argument_begin\|>\s*\{`), // Kimi
	lazy.Compile(`<｜tool▁call▁begin｜>([\w.-]+)<｜tool▁sep｜>\s*\{`),                                    // DeepSeek
	lazy.Compile(`<｜tool▁call▁begin｜>function<｜tool▁sep｜>([\w.-]+)\s*` + "```json" + `\s*\{`),        // DeepSeek's older form, and Cogito
}

// findHeaded reads the calls that give the name first, and then the arguments as JSON.
func findHeaded(text string, head *lazy.Regexp) (calls []Call) {
	misses := 0
	for _, match := range head.FindAllStringSubmatchIndex(text, -1) {
		call := Call{Name: group(text, match, 1), start: match[0]}
		brace := match[1] - 1
		if end, ok := decodeAt(text, brace, &call.Arguments); ok {
			call.end = end
			calls = append(calls, call)
		} else if misses++; misses == maxMisses {
			break
		}
	}
	return calls
}

// decodeAt reads the JSON that starts at a place in a text, and returns where it ends.
func decodeAt(text string, start int, into any) (end int, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text[start:]))
	err := decoder.Decode(into)
	return start + int(decoder.InputOffset()), err == nil
}

// group returns the text of a match's nth group.
func group(text string, match []int, n int) string { return text[match[2*n]:match[2*n+1]] }
