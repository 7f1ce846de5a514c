package calltext

import (
	"encoding/json"
	"strings"

	"understudy/internal/text/lazy"
)

// taggedForm is a call between tags, in which every value is text.
type taggedForm struct {
	call     *lazy.Regexp // the name, and the body
	argument *lazy.Regexp // within the body, a name and a value
}

var taggedForms = []taggedForm{
	{ // Qwen's. Llama has JSON in the same tag
		lazy.Compile(`(?s)<function=([\w.-]+)>(.*?)</function>`),
		lazy.Compile(`(?s)<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>`),
	},
	{ // GLM's
		lazy.Compile(`(?s)<tool_call>\s*([\w.-]+)\s*(|<arg_key>.*?|\{.*?)</tool_call>`),
		lazy.Compile(`(?s)<arg_key>\s*([\w.-]+)\s*</arg_key>\s*<arg_value>(.*?)</arg_value>`),
	},
	{ // MiniMax's
		lazy.Compile(`(?s)<invoke name="([\w.-]+)">(.*?)</invoke>`),
		lazy.Compile(`(?s)<parameter name="([\w.-]+)">(.*?)</parameter>`),
	},
}

func (f taggedForm) find(text string) (calls []Call) {
	for _, match := range f.call.FindAllStringSubmatchIndex(text, -1) {
		if arguments, whole := f.arguments(group(text, match, 2)); whole {
			calls = append(calls, Call{group(text, match, 1), arguments, match[0], match[1]})
		}
	}
	return calls
}

// arguments refuses a body with anything else in it, since that may be an argument that would be lost.
func (f taggedForm) arguments(body string) (_ json.RawMessage, whole bool) {
	if trimmed := []byte(strings.TrimSpace(body)); json.Valid(trimmed) {
		return trimmed, true
	}
	values := map[string]string{}
	for _, argument := range f.argument.FindAllStringSubmatch(body, -1) {
		values[argument[1]] = argument[2]
	}
	arguments, _ := json.Marshal(values) // strings
	return arguments, strings.TrimSpace(f.argument.ReplaceAllString(body, "")) == ""
}
