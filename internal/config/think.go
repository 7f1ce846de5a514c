package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/text/schema"
)

// Think is "true", "false", a level of effort, or "" for the model's default. In JSON the first two are booleans.
type Think string

var thinkLevels = []string{"low", "medium", "high"}

// Valid reports whether t is one of those.
func (t Think) Valid() bool {
	_, isBool := t.Value().(bool)
	return t == "" || isBool || slices.Contains(thinkLevels, string(t))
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
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, schema.Enum(thinkLevels...)}}
}
