package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Unquote reads each part of a value that came as JSON text, such as "10" or "[\"a\"]", where the schema leaves no doubt:
// it has no place for that string, and has one for what the string spells. All else is returned as it came.
func Unquote(value json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	if want == nil {
		return value
	}
	if typeOf(value) == "string" {
		value = spelled(value, want)
	}
	switch typeOf(value) {
	case "object":
		return unquoteMembers(value, want)
	case "array":
		return unquoteItems(value, want.Items)
	}
	return value
}

// spelled returns the JSON in a string, or the string if it may be meant as one.
func spelled(quoted json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	choices := choicesOf(want)
	takesAnyString := func(s *jsonschema.Schema) bool { return admits(s, "string") && s.Enum == nil }
	var text string
	if slices.ContainsFunc(choices, takesAnyString) || json.Unmarshal(quoted, &text) != nil {
		return quoted
	}
	inner := json.RawMessage(text)
	kind := typeOf(inner)
	listsText := func(s *jsonschema.Schema) bool { return slices.Contains(s.Enum, any(text)) }
	takesInner := func(s *jsonschema.Schema) bool { return admits(s, kind) }
	if kind == "string" || !json.Valid(inner) || slices.ContainsFunc(choices, listsText) || !slices.ContainsFunc(choices, takesInner) {
		return quoted
	}
	return bytes.TrimSpace(inner)
}

// choicesOf returns the alternatives of a schema that has no type of its own, or else the schema.
func choicesOf(s *jsonschema.Schema) []*jsonschema.Schema {
	choices := slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf), func(choice *jsonschema.Schema) bool { return choice == nil })
	if s.Type != "" || s.Types != nil || len(choices) == 0 {
		return []*jsonschema.Schema{s}
	}
	return choices
}

// admits goes by type alone. Whether a number is whole is for the validator to say.
func admits(s *jsonschema.Schema, kind string) bool {
	if s.Type == "" && s.Types == nil {
		return true
	}
	is := func(name string) bool { return name == kind || name == "integer" && kind == "number" }
	return is(s.Type) || slices.ContainsFunc(s.Types, is)
}

// typeOf names the type of a value by its first byte.
func typeOf(value json.RawMessage) string {
	value = bytes.TrimSpace(value)
	if len(value) == 0 {
		return "null"
	}
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func unquoteMembers(object json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return object
	}
	changed := false
	for name, member := range members {
		members[name] = Unquote(member, cmp.Or(want.Properties[name], want.AdditionalProperties))
		changed = changed || !bytes.Equal(members[name], member)
	}
	if !changed {
		return object
	}
	return encode(members)
}

func unquoteItems(array json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(array, &items) != nil {
		return array
	}
	changed := false
	for i, item := range items {
		items[i] = Unquote(item, want)
		changed = changed || !bytes.Equal(items[i], item)
	}
	if !changed {
		return array
	}
	return encode(items)
}

// encode leaves < and & as they are, since a part may be passed on to a model as it was written.
func encode(parts any) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(parts) // they were read as JSON
	return bytes.TrimSpace(b.Bytes())
}
