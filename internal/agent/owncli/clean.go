package owncli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// The fields of each API's requests that cannot have the provider reach elsewhere. Any other is dropped, since a new one may.
const (
	sharedFields    = "model tools tool_choice stream temperature top_p top_k metadata service_tier "
	openAIFields    = sharedFields + "parallel_tool_calls stream_options user safety_identifier prompt_cache_key prompt_cache_retention top_logprobs store reasoning "
	messagesFields  = sharedFields + "messages system max_tokens stop_sequences thinking output_config output_format context_management cache_control speed"
	responsesFields = openAIFields + "input instructions include text truncation max_output_tokens context_management client_metadata previous_response_id"
	chatFields      = openAIFields + `messages max_tokens max_completion_tokens stop n seed presence_penalty frequency_penalty repetition_penalty
		logit_bias logprobs response_format reasoning_effort verbosity thinking enable_thinking thinking_budget chat_template_kwargs`
)

var toolFields = strings.Fields(`type name description input_schema input_examples parameters output_schema strict format function custom tools
	cache_control defer_loading eager_input_streaming execution display_width_px display_height_px display_number max_characters`)

// routes has those for inference, without their "v1/".
var routes = map[string][]string{
	"GET models":                 nil,
	"POST messages":              strings.Fields(messagesFields),
	"POST messages/count_tokens": strings.Fields(messagesFields),
	"POST responses":             strings.Fields(responsesFields),
	"POST responses/compact":     strings.Fields(responsesFields),
	"POST chat/completions":      strings.Fields(chatFields),
}

var (
	// clientTool matches the types of the tools that the agent itself runs.
	clientTool = lazy.Compile(`^(|custom|function|namespace|local_shell|apply_patch|tool_search|(bash|text_editor|computer|memory|tool_search_tool_[a-z0-9]+)_\d{8})$`)
	// browsingModel matches the names of models that search the web with no tool.
	browsingModel = lazy.Compile(`(?i)\b(search|online|sonar|compound|deep.?research)\b|^@`)
	// reference matches the names of the fields by which a part of a message points at something.
	reference = lazy.Compile(`(?i)(ur[il]s?|file_?ids?)$`)
	// embedded matches those that hold something in base64, but where some providers take a link too.
	embedded = lazy.Compile(`(?i)^(data|file_?data|image|video|audio)s?$`)
	// ownArguments matches the type of a call of the model's, and the field with its arguments, or a plain document's. To the provider, those are only text.
	ownArguments = lazy.Compile(`^(tool_use input|\w+_call (action|operation|arguments)|text data)$`)
	// plainChoice matches the types of a tool_choice that names no tool of the provider's.
	plainChoice = lazy.Compile(`^(auto|any|none|tool|function|custom)$`)
)

// object is JSON's, with its values as they were written.
type object = map[string]json.RawMessage

// cleaner rebuilds one request. Since it is decoded and encoded again, the provider reads no field that was not looked at.
type cleaner struct{ removed []string }

func (c *cleaner) request(body []byte, fields []string) ([]byte, error) {
	var req object
	if err := json.Unmarshal(body, &req); err != nil || req == nil {
		return nil, errors.New("the request is no JSON object")
	}
	var model string
	if _ = json.Unmarshal(req["model"], &model); browsingModel.MatchString(model) {
		c.removed = append(c.removed, "the model "+model)
		return nil, fmt.Errorf("the model %s reaches the web by itself; choose another", model)
	}
	for _, name := range slices.Sorted(maps.Keys(req)) {
		var err error
		switch {
		case !slices.Contains(fields, name):
			c.removed = append(c.removed, "the field "+name)
			delete(req, name)
		case name == "tool_choice":
			req[name] = c.toolChoice(req[name])
		case name == "tools":
			req[name], err = c.tools(req[name])
		case slices.Contains([]string{"messages", "input", "system", "instructions"}, name):
			req[name], err = c.conversation(req[name])
		}
		if err != nil {
			return nil, fmt.Errorf("the request's %s: %w", name, err)
		}
	}
	if string(req["tools"]) == "[]" {
		delete(req, "tools")
		delete(req, "tool_choice")
	}
	return encode(req), nil
}

// encode is quicker than the library, which would scan each value again.
func encode(o object) []byte {
	encoded := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(o)) {
		quoted, _ := json.Marshal(name) // it is a string
		if i > 0 {
			encoded = append(encoded, ',')
		}
		encoded = append(append(append(encoded, quoted...), ':'), o[name]...)
	}
	return append(encoded, '}')
}

// tools leaves those that the agent runs, with their schemas as they were written.
func (c *cleaner) tools(listed json.RawMessage) (_ json.RawMessage, err error) {
	var all []object
	if err := json.Unmarshal(listed, &all); err != nil {
		return nil, err
	}
	var kept [][]byte
	for _, tool := range all {
		maps.DeleteFunc(tool, func(name string, _ json.RawMessage) bool { return !slices.Contains(toolFields, name) })
		var kind string
		if tool["type"] != nil && json.Unmarshal(tool["type"], &kind) != nil || !clientTool.MatchString(kind) || kind == "" && tool["name"] == nil {
			c.removed = append(c.removed, "the tool "+kind)
			continue
		}
		if tool["tools"] != nil {
			if tool["tools"], err = c.tools(tool["tools"]); err != nil {
				return nil, err
			}
		}
		kept = append(kept, encode(tool))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(kept, []byte{','})), nil
}

// toolChoice leaves the choice to the model where it would bring in a tool of the provider's.
func (c *cleaner) toolChoice(written json.RawMessage) json.RawMessage {
	var choice object
	if json.Unmarshal(written, &choice) != nil || choice == nil { // it is a word
		return written
	}
	var kind string
	if _ = json.Unmarshal(choice["type"], &kind); !plainChoice.MatchString(kind) {
		c.removed = append(c.removed, "the choice of the tool "+kind)
		return json.RawMessage(`"auto"`)
	}
	maps.DeleteFunc(choice, func(name string, _ json.RawMessage) bool {
		return !slices.Contains([]string{"type", "name", "function", "custom", "disable_parallel_tool_use"}, name)
	})
	return encode(choice)
}

// conversation goes through every value, whatever its place, since providers keep adding kinds of parts.
func (c *cleaner) conversation(written json.RawMessage) (json.RawMessage, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(written))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if c.clean(value) {
		return nil, errors.New("it points at something that the provider would fetch")
	}
	return json.Marshal(value)
}

const removedNote = "[understudy's gateway took out a link that the provider would have fetched.]"

// clean puts a note in place of each item of a list that points at something. It reports whether the value itself does.
func (c *cleaner) clean(value any) (points bool) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if c.clean(item) {
				value[i], c.removed = noteFor(item), append(c.removed, "a link in a message")
			}
		}
	case map[string]any:
		kind, _ := value["type"].(string)
		for name, field := range value {
			switch {
			case slices.Contains([]string{"type", "role", "text"}, name) && isString(field): // most fields, which the patterns need not see
			case ownArguments.MatchString(kind + " " + name):
			case strings.EqualFold(name, "tools"):
				value[name] = c.toolsWithin(field)
			case isLink(name, field), c.clean(field):
				points = true
			}
		}
	}
	return points
}

func isString(value any) bool {
	_, is := value.(string)
	return is
}

func isLink(name string, value any) bool {
	switch value := value.(type) {
	case string:
		if value == "" || strings.HasPrefix(value, "data:") {
			return false
		}
		return reference.MatchString(name) || embedded.MatchString(name) && strings.ContainsAny(value, ":.")
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return isLink(name, item) })
	}
	return false
}

type notePart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func noteFor(part any) notePart {
	fields, _ := part.(map[string]any)
	if kind := fields["type"]; kind == "input_image" || kind == "input_file" {
		return notePart{"input_text", removedNote}
	}
	return notePart{"text", removedNote}
}

// toolsWithin is for a list of tools that a message brings.
func (c *cleaner) toolsWithin(listed any) json.RawMessage {
	written, _ := json.Marshal(listed) // it was decoded
	cleaned, err := c.tools(written)
	if err != nil {
		return json.RawMessage("[]")
	}
	return cleaned
}
