// Package schema derives a tool's input schema from a Go type, in a form that
// strict clients and grammar samplers take, and decodes arguments against it.
package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/text"
)

// Input is the schema of the arguments T. A field's jsonschema tag is its
// description, and a field without omitempty is required.
type Input[T any] struct {
	Schema  *jsonschema.Schema
	resolve func() (*jsonschema.Resolved, error)
}

// Describer is a field type that gives its own schema.
type Describer interface {
	JSONSchema() *jsonschema.Schema
}

// For panics if T has no schema, which any test of the tool shows.
func For[T any]() Input[T] {
	own := map[reflect.Type]*jsonschema.Schema{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if d, ok := reflect.Zero(field.Type).Interface().(Describer); ok {
			own[field.Type] = d.JSONSchema()
		}
	}
	s, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: own})
	if err != nil {
		panic(err)
	}
	flatten(s)
	return Input[T]{Schema: s, resolve: sync.OnceValues(func() (*jsonschema.Resolved, error) { return s.Resolve(nil) })}
}

// flatten turns "type": ["null", X], on which some clients fail, into X.
func flatten(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	flatten(s.Items)
	for _, property := range s.Properties {
		flatten(property)
	}
}

// Short returns the schema without the fields that are tagged rare:"true". It allows other arguments, so that a client passes those on.
func (in Input[T]) Short() *jsonschema.Schema {
	short := in.Schema.CloneSchemas()
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Tag.Get("rare") == "true" {
			delete(short.Properties, name)
			short.PropertyOrder = slices.DeleteFunc(slices.Clone(short.PropertyOrder), func(other string) bool { return other == name })
		}
	}
	short.AdditionalProperties = nil
	for _, property := range short.Properties {
		if property.Items != nil {
			property.Items.AdditionalProperties = nil
		}
	}
	return short
}

// Decode checks and reads arguments. One that is null counts as absent, and one may come as JSON text: see Unquote.
func (in Input[T]) Decode(arguments json.RawMessage) (args T, err error) {
	arguments = Unquote(arguments, in.Schema)
	given := map[string]any{} // the form that the validator takes
	if len(bytes.TrimSpace(arguments)) > 0 {
		if err := json.Unmarshal(arguments, &given); err != nil {
			return args, fmt.Errorf("the arguments are not a JSON object: %w", err)
		}
	}
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if in.Schema.Properties[name] == nil {
			return args, fmt.Errorf("unknown argument %q; the arguments are: %s", text.Shorten(name, 40), in.Usage())
		}
	}
	for _, name := range in.Schema.Required {
		if given[name] == nil {
			return args, fmt.Errorf("the argument %q is missing; the arguments are: %s", name, in.Usage())
		}
	}
	resolved, err := in.resolve()
	if err != nil {
		return args, err
	}
	if given == nil {
		return args, nil
	}
	if err := resolved.Validate(given); err != nil {
		cause := strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error())
		return args, fmt.Errorf("bad argument %s", text.Shorten(cause, 400))
	}
	// As it came if it can be, which keeps the order of keys. A whole number with a point needs the detour.
	if json.Unmarshal(arguments, &args) == nil {
		return args, nil
	}
	clean, err := json.Marshal(given)
	if args = *new(T); err == nil {
		err = json.Unmarshal(clean, &args)
	}
	if err != nil {
		return args, fmt.Errorf("bad argument: %w", err)
	}
	return args, nil
}

// Usage lists the arguments, with a "?" after those that are optional.
func (in Input[T]) Usage() string {
	if len(in.Schema.PropertyOrder) == 0 {
		return "none"
	}
	return Usage(in.Schema)
}

// Usage lists an object's properties, with a "?" after those that are optional.
func Usage(s *jsonschema.Schema) string {
	names := slices.Clone(s.PropertyOrder)
	if len(names) == 0 { // it was read from JSON
		names = slices.Sorted(maps.Keys(s.Properties))
	}
	for i, name := range names {
		switch property := s.Properties[name]; {
		case property == nil: // null in another's JSON
		case property.Items != nil && len(property.Items.PropertyOrder) > 0:
			names[i] += ": [{" + Usage(property.Items) + "}]"
		case property.Items != nil:
			names[i] += "[]"
		}
		if !slices.Contains(s.Required, name) {
			names[i] += "?"
		}
	}
	return strings.Join(names, ", ")
}

// Enum returns the schema of a string that is one of values.
func Enum(values ...string) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, value)
	}
	return s
}
