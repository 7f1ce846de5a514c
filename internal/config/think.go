package config

import (
	"encoding/json"
	"fmt"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"

	"github.com/google/jsonschema-go/jsonschema"
)

// Think is "true", "false", a level of effort, or "" for the model's default. In JSON the first two are booleans.
type Think string

var thinkWord = lazy.Compile(`^([a-z][a-z0-9_-]{0,31})?$`)

// Check looks only at the form, since each model names its own levels. An error starts with the key.
func (t Think) Check() error {
	if !thinkWord.MatchString(string(t)) {
		return fmt.Errorf("think is %q, but must be true, false, or one of the model's levels, such as low", text.Shorten(string(t), 40))
	}
	return nil
}

// Value returns a bool or a string.
func (t Think) Value() any {
	if t == "true" || t == "false" {
		return t == "true"
	}
	return string(t)
}

// MarshalJSON implements json.Marshaler.
func (t Think) MarshalJSON() ([]byte, error) { return json.Marshal(t.Value()) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Think) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*t = Think(strings.Trim(string(data), `"`))
	}
	return nil
}

// JSONSchema implements schema.Describer.
func (Think) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, {Type: "string"}}}
}
