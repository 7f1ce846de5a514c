package schema

import (
	"encoding/json"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestValidationThatWouldNotEndIsRefused(t *testing.T) {
	validate := func(schema, value string) error {
		s, err := Given(json.RawMessage(schema))
		Check(t, err)
		resolved, err := s.Resolve(nil)
		Check(t, err)
		var decoded any
		Check(t, json.Unmarshal([]byte(value), &decoded))
		return Validate(resolved, decoded)
	}
	const anyValue = `{"anyOf":[{"type":"string"},{"type":"array","items":{"$ref":"#"}},{"type":"object","additionalProperties":{"$ref":"#"}}]}`
	deep := strings.Repeat("[", 60) + `"a"` + strings.Repeat("]", 60)
	Check(t, validate(anyValue, deep))
	WantError(t, validate(anyValue, `[{"a":1}]`), "anyOf")
	WantError(t, validate(`{"anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, deep), "nests too deep")
}

func TestUsageOfAnothersSchema(t *testing.T) {
	s, err := Given(json.RawMessage(`{"properties":{"a":{"items":{}},"b":{}},"required":["a"]}`))
	Check(t, err)
	s.Properties["b"] = nil
	Equal(t, Usage(s), "a[], b?")
}
